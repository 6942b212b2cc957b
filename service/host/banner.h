#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "service/runtime/runtime.h"

namespace tidepool::service {

// Where a server listens and logs, a line each.
std::string listener_and_log_lines(const std::vector<Listening>& listeners,
                                   const std::filesystem::path& log_file);

// Those lines and a line to try, for the person who started it. `netcat` says whether this platform
// can be expected to have one.
std::string banner(const Program& program, const std::vector<Listening>& listeners,
                   const std::filesystem::path& log_file, bool netcat);

}  // namespace tidepool::service
