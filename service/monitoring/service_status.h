#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/stats/pool_stats.h"
#include "net/options.h"
#include "service/jobs/job_stats.h"
#include "service/runs/store_stats.h"

namespace tidepool::service {

struct CertificateStatus {
  static constexpr std::chrono::days kNotice{14};  // How long before its end to warn.

  std::string file, subject, expires;
  std::chrono::seconds time_left{};  // Negative once it has expired.
  std::string error;                 // Why the saved one is not in force; empty when it is.
};

struct KeyExpiry {
  static constexpr std::chrono::days kNotice{14};

  std::string name;
  std::chrono::sys_days last_day;  // In UTC.
};

struct JobVersion {
  config::JobSettings settings;
  std::chrono::system_clock::time_point changed{};  // Long ago, unless a reload changed them.
};
using JobVersions = std::map<std::string, JobVersion>;

// The part of a status report that the network layer does not know.
struct ServiceStatus {
  const JobVersion* version_of(const std::string& job) const {
    return job_versions && job_versions->contains(job) ? &job_versions->at(job) : nullptr;
  }

  std::string name;
  core::Instant started;
  std::vector<core::PoolStats> pools;
  std::uint64_t dropped_log_lines = 0;
  std::uint64_t failed_reloads = 0;
  std::string reload_error;  // Why the saved config is not in force; empty when it is.
  std::vector<JobStats> jobs;
  StoreStats store;
  std::vector<CertificateStatus> certificates;

  // From note_settings().
  std::vector<net::Listening> listeners;
  std::string line_to_try;
  bool needs_token = false;
  std::chrono::milliseconds runs_kept_for = config::RunSettings().keep;
  std::vector<KeyExpiry> keys;
  std::vector<config::JobFileProblem> job_files;
  std::shared_ptr<const JobVersions> job_versions;  // Shared, since each report copies a status.

  // When all this was so.
  core::Instant time;
  std::chrono::system_clock::time_point wall_time;
};

}  // namespace tidepool::service
