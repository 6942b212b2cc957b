#pragma once

#include <string>

#include "config/settings.h"

namespace tidepool::service {

// Turns the default settings into those of `run --echo`. Throws UsageError.
void serve_only_echo(config::Settings& settings, const std::string& ports,
                     const std::string& address);

}  // namespace tidepool::service
