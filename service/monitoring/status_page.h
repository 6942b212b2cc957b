#pragma once

#include <string>
#include <string_view>

namespace tidepool::service {

// The whole page, with its style, its script and the history that it first shows.
std::string render_status_page(std::string_view history_json);

}  // namespace tidepool::service
