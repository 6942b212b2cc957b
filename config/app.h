#pragma once

#include "config/type.h"

namespace tidepool::config {

// Any object, which is passed on to the embedding program.
Type<AppSettings> app();

}  // namespace tidepool::config
