#pragma once

#include <filesystem>
#include <string>

#include "service/program.h"

namespace tidepool::service {

// Connects to the service manager and serves until it says stop. Throws UsageError if something
// else started this process.
void run_as_service(const Program& program, const std::string& name,
                    const std::filesystem::path& config);

}  // namespace tidepool::service
