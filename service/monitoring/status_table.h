#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace tidepool::service {

// What `status` prints, from the JSON of STATS: the troubles, and tables of the pools and jobs. The
// heading has the state and the listeners. Throws std::exception for any other JSON.
std::string status_text(std::string_view stats_json, bool with_heading);

// That text for the server on this machine that runs with these settings, if it can be reached.
std::optional<std::string> fetch_status(const config::Settings& settings, bool with_heading);

// The same from "HOST:PORT". Throws std::exception.
std::string fetch_status_from(std::string_view http_listener);

}  // namespace tidepool::service
