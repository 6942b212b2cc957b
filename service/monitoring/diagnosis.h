#pragma once

#include <vector>

#include "net/server_stats.h"
#include "service/monitoring/meters.h"
#include "service/monitoring/service_status.h"
#include "service/monitoring/trouble.h"

namespace tidepool::service {

// The one place that says what counts as a trouble. Returns those of this moment, the worst first,
// each dated as far back as this status alone shows.
std::vector<Trouble> diagnose(const ServiceStatus& status, const net::ServerStats& server,
                              Meters& meters);

}  // namespace tidepool::service
