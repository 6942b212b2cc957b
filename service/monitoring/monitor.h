#pragma once

#include <functional>
#include <string>
#include <utility>

#include "net/reporter.h"
#include "service/monitoring/service_status.h"

namespace tidepool::service {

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
