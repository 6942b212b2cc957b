#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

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

// The part of a status report that the network layer does not know.
struct ServiceStatus {
  std::string name;
  core::Instant started;
  std::vector<core::PoolStats> pools;
  std::uint64_t dropped_log_lines = 0;
  std::uint64_t failed_reloads = 0;
  std::string reload_error;  // Why the saved config is not in force; empty when it is.
  std::vector<JobStats> jobs;
  StoreStats store;
  std::vector<CertificateStatus> certificates;
  std::vector<net::Listening> listeners;
  std::string line_to_try;
  bool needs_token = false;

  // When all this was so.
  core::Instant time;
  std::chrono::system_clock::time_point wall_time;
};

}  // namespace tidepool::service
