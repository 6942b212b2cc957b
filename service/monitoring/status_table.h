#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace tidepool::service {

// What `status` prints, from the JSON of STATS: the troubles, and tables of the pools and jobs. The
// heading has the state and the listeners. Throws std::exception for any other JSON.
std::string status_text(std::string_view stats_json, bool with_heading);

// These two need only the "troubles" of that JSON.
std::string troubles_text(std::string_view json);
bool has_critical_trouble(std::string_view json);

// The JSON of STATS from the server on this machine that runs with these settings, if it answers.
std::optional<std::string> fetch_stats(const config::Settings& settings);

// The same from "HOST:PORT". Throws std::exception.
std::string fetch_stats_from(std::string_view http_listener);

}  // namespace tidepool::service
