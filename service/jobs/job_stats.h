#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/stats/histogram.h"

namespace tidepool::service {

enum class JobOutcome { ok, failed, interrupted, bad_request };
inline constexpr std::array<std::string_view, 4> kJobOutcomeNames = {"ok", "failed", "interrupted",
                                                                     "bad_request"};

// A run as anyone may see it: without its id, which gives access to it, or its params, input or
// output.
struct RunSketch {
  std::uint64_t number = 0;  // Counts the job's runs.
  core::Instant began;
  std::chrono::system_clock::time_point wall_began;
  std::string peer, key;
  std::size_t attempt = 0;
};

struct FailedRun {
  RunSketch run;
  core::Duration took{};
  std::string why;
  JobOutcome outcome = JobOutcome::failed;
};

struct RunTime {
  std::uint64_t number = 0;
  core::Duration took{};
  bool succeeded = false;
};

struct ScheduleStats {
  using Time = std::chrono::sys_seconds;

  std::string cron;
  std::optional<Time> next, last_due, last_success;
  std::optional<Time> last_skipped;  // A due time at which its last run was unfinished.
  std::string last_state;            // Of its last run; empty if it has had none.
  bool is_failing = false;           // Its last run to end failed or was interrupted.
};

// One job's figures since the server started. No text here comes from a script or a client.
struct JobStats {
  std::string name;
  std::array<std::uint64_t, kJobOutcomeNames.size()> outcomes{};
  core::Histogram run;
  std::size_t running = 0;
  std::size_t processes = 0;                  // Alive, whether running or warm.
  std::optional<std::size_t> lent_processes;  // Those that runs are using, if it has a runner.
  std::uint64_t processes_started = 0;
  std::string start_error;  // Why its last warm process could not start.
  std::string problem;      // Why it cannot start, such as a missing script.

  // A failure is a run that failed or passed one of the job's limits, and not one that was stopped.
  std::uint64_t failures = 0;
  std::uint64_t failures_in_a_row = 0;
  core::Duration longest_success{};

  // Each is oldest first, and holds only a few.
  std::vector<RunSketch> under_way;
  std::vector<FailedRun> latest_failures;
  std::vector<RunTime> latest_times;

  // From its runs, and so also from before a restart.
  std::size_t waiting = 0;   // Attached runs that wait for a worker or for max_concurrent.
  std::uint64_t queued = 0;  // Detached runs that wait.
  std::uint64_t refused_for_room = 0;  // By runs.max_bytes, since the server started.
  std::string held_back;               // The passing trouble that its queued runs are waiting out.
  std::string last_stored_state;       // "ok", "failed" or "interrupted"; empty if none has ended.
  std::optional<std::chrono::sys_seconds> last_stored_end;
  std::vector<ScheduleStats> schedules;

  // From its settings.
  std::size_t max_concurrent = 0;
  std::string pool;
  bool warm = false;
  core::Duration timeout{};

  std::uint64_t count(JobOutcome outcome) const {
    return outcomes[static_cast<std::size_t>(outcome)];
  }
};

}  // namespace tidepool::service
