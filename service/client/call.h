#pragma once

#include <string>
#include <vector>

namespace tidepool::service {

// A job's name with its params, as RUN takes them. Each is NAME=VALUE, or NAME alone for a flag.
// Throws UsageError.
std::string job_with_params(const std::string& job, const std::vector<std::string>& params);

}  // namespace tidepool::service
