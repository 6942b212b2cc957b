#pragma once

#include "config/settings.h"
#include "config/type.h"

namespace tidepool::config {

// Printed in place of a secret.
inline constexpr const char* kHidden = "(hidden)";

// The whole config, from the table of its keys.
const Type<Settings>& config_type();

// One entry of "jobs", which is also what a job file holds.
const Type<JobSettings>& job_type();

}  // namespace tidepool::config
