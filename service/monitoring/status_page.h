#pragma once

#include <string_view>

#include "net/reporter.h"

namespace tidepool::service {

// The page, with the history that it first shows.
net::HttpResponse status_page(std::string_view history_json);

}  // namespace tidepool::service
