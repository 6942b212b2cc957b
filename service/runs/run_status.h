#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

inline WallTime wall_time() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

// A detached run, as it is asked for.
struct RunOrder {
  std::string job;     // In any letter case.
  std::string params;  // Escaped, as a URL's query is.
  std::string input;   // The exact bytes.
  std::string caller;
  std::string peer;
  std::string event;            // A webhook's, for TIDEPOOL_EVENT.
  std::string idempotency_key;  // A repeat by the same caller for the same job gives the first run.
};

// One try at a run.
struct Attempt {
  RunState state = RunState::queued;
  std::optional<WallTime> started_at, ended_at;
  std::optional<std::int64_t> exit_code;
  std::string error;
};

struct RunStatus {
  std::string id;
  std::string job;
  std::string caller;  // The name of its key, if it came with one.
  std::string peer;
  bool detached = false;
  WallTime queued_at;
  Attempt latest;                    // Its state is the run's.
  std::vector<Attempt> earlier;      // Those that were followed by a retry.
  std::optional<WallTime> retry_at;  // While it backs off.

  // A key sees only its own runs, and a caller without one sees all.
  bool is_visible_to(std::string_view asker) const { return asker.empty() || asker == caller; }
};

// Which runs to list.
struct RunFilter {
  static constexpr std::size_t kMostRuns = 10'000;

  std::string job;  // Empty is any.
  std::optional<RunState> state;
  std::size_t limit = 100;
  std::string before;  // Only runs older than this one, which need not exist any more.

  // Reads "state=S&limit=N&before=ID&job=J", each optional. Says what is wrong with it, if
  // anything.
  std::optional<std::string> read_query(std::string_view query);
};

// Each is one line.
std::string to_json(const RunStatus& run);
std::string to_json(const std::vector<RunStatus>& runs);

}  // namespace tidepool::service
