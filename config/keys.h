#pragma once

#include "config/settings.h"
#include "config/type.h"

namespace tidepool::config {

// Printed in place of a secret.
inline constexpr const char* kHidden = "(hidden)";

// The whole config, from the table of its keys.
const Type<Settings>& config_type();

}  // namespace tidepool::config
