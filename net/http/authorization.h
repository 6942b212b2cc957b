#pragma once

#include <optional>
#include <string>

#include "net/http/request_reader.h"

namespace tidepool::net {

// A Bearer token, or the password of Basic authentication.
std::optional<std::string> secret_in(const HttpRequest& request);

}  // namespace tidepool::net
