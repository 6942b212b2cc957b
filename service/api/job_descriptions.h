#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "config/job_settings.h"
#include "service/runs/runs.h"

// Jobs as JSON, for the programs that call them.
namespace tidepool::service {

using OfferedJobs = std::vector<const std::pair<const std::string, config::JobSettings>*>;

// `usual_limit` bounds the body of a job that has no max_input_bytes.
std::string job_list(const OfferedJobs& jobs, const Runs& runs, std::uint64_t usual_limit);

// An OpenAPI 3.0 document of these jobs, and of the routes for their runs.
std::string openapi(const OfferedJobs& jobs);

}  // namespace tidepool::service
