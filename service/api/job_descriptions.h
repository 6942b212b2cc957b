#pragma once

#include <string>
#include <utility>
#include <vector>

#include "config/job_settings.h"

// Jobs as JSON, for the programs that call them.
namespace tidepool::service {

using OfferedJobs = std::vector<const std::pair<const std::string, config::JobSettings>*>;

std::string job_list(const OfferedJobs& jobs);

// An OpenAPI 3.0 document of these jobs, and of the routes for their runs.
std::string openapi(const OfferedJobs& jobs);

}  // namespace tidepool::service
