#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/principal.h"

namespace tidepool::service {

enum class RunState : std::uint8_t { queued, running, ok, failed, interrupted, cancelled };
inline constexpr std::array<std::string_view, 6> kRunStateNames = {
    "queued", "running", "ok", "failed", "interrupted", "cancelled"};

constexpr std::string_view name_of(RunState state) {
  return kRunStateNames[static_cast<std::size_t>(state)];
}
std::optional<RunState> run_state_named(std::string_view name);
constexpr bool has_ended(RunState state) { return state > RunState::running; }

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

// One try at a run.
struct Attempt {
  RunState state = RunState::queued;
  std::optional<WallTime> started_at, ended_at;
  std::optional<std::int64_t> exit_code;
  std::string error;
};

struct ResultFile {
  std::string name;  // Within {@out}, with "/" between folders.
  std::uint64_t size = 0;
};

struct RunStatus {
  bool is_cancellable_by(const net::Principal& asker) const;
  bool is_readable_by(const net::Principal& asker) const;

  // Whether it failed or was interrupted, and not by an exit code that is the script's own answer.
  bool went_wrong() const {
    return latest.state == RunState::interrupted ||
           (latest.state == RunState::failed && answer_status == 0);
  }

  // Cuts its error, params and files to what a listing gives.
  void abridge();

  std::string id;
  std::string job;
  net::Principal caller;
  std::string peer;
  bool detached = false;
  WallTime queued_at;
  Attempt latest;                    // Its state is the run's.
  std::vector<Attempt> earlier;      // Those that were followed by a retry.
  std::optional<WallTime> retry_at;  // While it backs off.
  std::string params = "{}";         // As JSON, without secrets.
  std::vector<ResultFile> files;
  int answer_status = 0;        // The 4xx that the job's exit_codes gave.
  bool output_is_json = false;  // A function returned something other than text or bytes.
};

// As much of an error as a listing or an earlier attempt gives.
std::string_view abridged(std::string_view error);

// Whether it may read every caller's runs of this job; with no name, of every job.
bool watches(const net::Principal& asker, std::string_view job);

// Which runs to list.
struct RunFilter {
  static constexpr std::size_t kMostRuns = 10'000;

  // Reads "state=S&limit=N&before=ID&job=J", each optional. Says what is wrong with it, if
  // anything.
  std::optional<std::string> read_query(std::string_view query);

  bool admits(const RunStatus& run) const;

  std::string job;  // Empty is any.
  std::optional<RunState> state;
  std::size_t limit = 100;
  std::string before;  // Only runs older than this one, which need not exist any more.
};

// Each is one line.
std::string to_json(const RunStatus& run);
std::string to_json(const std::vector<RunStatus>& runs);

}  // namespace tidepool::service
