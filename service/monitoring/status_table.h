#pragma once

#include <optional>
#include <string>

#include "config/settings.h"

namespace tidepool::service {

// A readable table of the pools of the server on this machine that runs with these settings;
// nothing if it cannot be reached.
std::optional<std::string> fetch_pool_table(const config::Settings& settings);

}  // namespace tidepool::service
