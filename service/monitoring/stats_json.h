#pragma once

#include <string>

#include "net/server_stats.h"
#include "service/monitoring/service_status.h"

namespace tidepool::service {

// One line of JSON.
std::string render_stats(const ServiceStatus& status, const net::ServerStats& server,
                         core::Instant now);

// The same, with each pool's timeline and the tuner's latest decisions.
std::string render_history(const ServiceStatus& status, const net::ServerStats& server,
                           core::Instant now);

}  // namespace tidepool::service
