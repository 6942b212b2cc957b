#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/job_settings.h"

namespace tidepool::service {

// Why the job's function cannot be called, if the text of its Python file leaves no doubt. What
// only running the file can tell, such as the effect of a decorator, is left to the runner.
std::optional<std::string> fault_in_function(std::string_view source,
                                             const config::JobSettings& job);

}  // namespace tidepool::service
