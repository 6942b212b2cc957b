#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "net/reporter.h"
#include "service/monitoring/meters.h"
#include "service/monitoring/report.h"

namespace tidepool::service {

// Renders STATS, the HTTP routes and the agent line from a fresh status each time. Any thread.
class Monitor final : public net::Reporter {
 public:
  explicit Monitor(std::function<ServiceStatus()> status) : status_(std::move(status)) {}

  std::string stats_json(const net::ServerStats& server) override;
  net::HttpResponse http_get(std::string_view path, const net::ServerStats& server) override;
  std::string agent_line(const net::ServerStats& server) override;

  // Brings the troubles up to date, as each report does.
  Report look(const net::ServerStats& server);

  // Looks, and tells if a trouble has begun or ended since the last call. One thread calls it this
  // often, so that troubles are dated and logged while nobody asks.
  static constexpr std::chrono::seconds kPeriod{1};
  std::optional<TroubleNews> watch(const net::ServerStats& server);

 private:
  const std::function<ServiceStatus()> status_;
  std::vector<Trouble> watched_;  // Belongs to the thread that calls watch().

  os::Mutex mutex_;
  Meters meters_ TIDEPOOL_GUARDED_BY(mutex_);
  Troubles troubles_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
