#pragma once

#include <string>
#include <vector>

#include "service/monitoring/report.h"

namespace tidepool::service {

// One line of JSON.
std::string render_stats(const Report& report);

// The same, with the recent past and what else the status page shows.
std::string render_history(const Report& report);

// An object with only the "troubles" of that JSON.
std::string render_troubles(const std::vector<Trouble>& troubles);

}  // namespace tidepool::service
