#pragma once

#include <string>

#include "net/server_stats.h"
#include "service/monitoring/service_status.h"

namespace tidepool::service {

// Prometheus's text format.
std::string render_metrics(const ServiceStatus& status, const net::ServerStats& server,
                           core::Instant now);

}  // namespace tidepool::service
