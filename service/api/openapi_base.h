#pragma once

#include <string_view>

namespace tidepool::service {

// The text of openapi.json, which has all that does not depend on the config.
std::string_view openapi_base();

}  // namespace tidepool::service
