#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace tidepool::service {

// A readable table of the pools of the server on this machine that runs with these settings;
// nothing if it cannot be reached.
std::optional<std::string> fetch_pool_table(const config::Settings& settings);

// That table, from the JSON of STATS. Throws std::exception if it is anything else.
std::string pool_table(std::string_view stats_json);

}  // namespace tidepool::service
