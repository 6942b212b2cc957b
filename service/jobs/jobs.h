#pragma once

#include <string>
#include <vector>

#include "config/settings.h"
#include "tidepool/handler.h"

namespace tidepool::service {

// The handler behind "RUN <name>". The request's argument is the job's input.
Handler job_handler(const std::string& name, const config::JobSettings& job);

// One sentence, with the fix, for each job whose program cannot be started.
std::vector<std::string> job_problems(const config::Settings& settings);

}  // namespace tidepool::service
