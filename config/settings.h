#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/job_settings.h"
#include "core/log.h"
#include "net/key.h"
#include "net/options.h"
#include "tidepool/pool_options.h"

namespace tidepool::config {

struct LogSettings {
  std::filesystem::path path = "logs/tidepool.log";
  log::Level level = log::Level::info;
  std::size_t max_bytes = 10 << 20;
  std::size_t max_files = 5;

  bool operator==(const LogSettings&) const = default;
};

struct RunSettings {
  std::filesystem::path path = "runs/runs.db";
  std::chrono::milliseconds keep = std::chrono::days(7);
  std::size_t max_bytes = 1 << 30;

  bool operator==(const RunSettings&) const = default;
};

// A file of the job folder that is not in force as it is saved.
struct JobFileProblem {
  std::string job;  // Empty if the folder itself cannot be read.
  std::filesystem::path file;
  std::string error;               // With the file, the line and the fix.
  bool keeps_old_version = false;  // Whether the last good version still serves.

  bool operator==(const JobFileProblem&) const = default;
};

// A validated config. Paths are absolute, pool and job names are in lower case, verbs are in upper
// case, and every pool that is named exists.
struct Settings {
  std::vector<net::ListenerOptions> listeners = {{net::Protocol::echo, "localhost", 7007},
                                                 {net::Protocol::work, "localhost", 7008},
                                                 {net::Protocol::http, "localhost", 7009}};
  std::map<std::string, PoolOptions> pools = {{kDefaultPool, {}}};
  std::map<std::string, std::string> routes;
  net::Limits limits;
  LogSettings log;
  std::optional<std::string> token;
  std::map<std::string, net::Key> keys;
  std::map<std::string, JobSettings> jobs;  // The config's own, and those of the job folder.
  std::optional<std::filesystem::path> job_folder;
  RunSettings runs;
  AppSettings app;
  std::vector<std::string> warnings;  // Valid, but probably a mistake.
  std::vector<std::string> advice;    // Shown only by `check`, and never a failure there.
  std::set<std::filesystem::path> secret_files;  // Those that the config itself names.
  std::vector<JobFileProblem> job_file_problems;

  // Jobs that are not in `jobs` but may soon be, so that their queued runs wait: the file has been
  // gone for under a minute, or has never been valid.
  std::set<std::string> missing_jobs;

  bool operator==(const Settings&) const = default;
};

}  // namespace tidepool::config
