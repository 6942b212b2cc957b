#pragma once

#include <string>

#include "service/monitoring/report.h"

namespace tidepool::service {

// Prometheus's text format.
std::string render_metrics(const Report& report);

}  // namespace tidepool::service
