#pragma once

#include <optional>
#include <string_view>

#include "net/reporter.h"

namespace tidepool::service {

// The page, with the history that it first shows.
net::HttpResponse status_page(std::string_view history_json);

// The style or script that the page asks for by this path.
std::optional<net::HttpResponse> status_page_file(std::string_view path);

}  // namespace tidepool::service
