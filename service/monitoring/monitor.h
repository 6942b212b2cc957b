#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/pool_stats.h"
#include "net/reporter.h"

namespace tidepool::service {

// The part of a status report that the network layer does not know.
struct ServiceStatus {
  std::string name;
  core::Instant started;
  std::vector<core::PoolStats> pools;
  std::uint64_t dropped_log_lines = 0;
  std::uint64_t failed_reloads = 0;
  std::string reload_error;  // Why the saved config is not in force; empty when it is.
};

// Renders STATS, the HTTP routes and the agent line from a fresh status each time.
class Monitor final : public net::Reporter {
 public:
  explicit Monitor(std::function<ServiceStatus()> status) : status_(std::move(status)) {}

  std::string stats_json(const net::ServerStats& server) override;
  net::HttpResponse http_get(std::string_view path, const net::ServerStats& server) override;
  std::string agent_line(const net::ServerStats& server) override;

 private:
  std::function<ServiceStatus()> status_;
};

}  // namespace tidepool::service
