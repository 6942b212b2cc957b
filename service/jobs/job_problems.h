#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"

// What the disk says about whether a job can start.
namespace tidepool::service {

// One sentence, with the fix, if it cannot.
std::optional<std::string> problem_of(const config::JobSettings& job);

// The same for each such job, with its name, and for each job file that has a mistake.
std::vector<std::string> job_problems(const config::Settings& settings);

// Whether a job's timeout_ms wins over this pool's max_run_ms. Older shipped configs spell out the
// default, so only a value that differs from it counts as a limit that someone chose.
inline bool jobs_keep_own_time(const PoolOptions& pool) {
  return pool.max_run == PoolOptions().max_run;
}

// One line for each job whose timeout_ms is cut by such a chosen limit.
std::vector<std::string> cut_timeouts(const config::Settings& settings);

// What `check` has to say, a line for each thing.
struct CheckReport {
  std::vector<std::string> problems;  // Any of these fails the check.
  std::vector<std::string> warnings;  // The settings' own too.
  std::vector<std::string> notes;     // The next three times of each schedule.
};
CheckReport check_jobs(const config::Settings& settings);

// The command in a script's first line, after "#!". Empty if it has none that this system obeys.
std::vector<std::string> interpreter_named_in(const std::filesystem::path& script);

}  // namespace tidepool::service
