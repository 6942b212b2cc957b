#pragma once

#include <string>
#include <string_view>

#include "core/time.h"
#include "service/client/client.h"

namespace tidepool::service {

// The body of a page on a tidepool http listener. Throws std::runtime_error unless it comes in time
// and with status 200.
std::string http_get(const ServerAddress& server, std::string_view path, core::Duration timeout);

}  // namespace tidepool::service
