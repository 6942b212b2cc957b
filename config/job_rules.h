#pragma once

#include "config/type.h"

namespace tidepool::config {

// Once a job's keys are read: sets what follows from them, checks that they agree, and warns of
// likely mistakes.
void complete_job(const Value& value, const Context& in, JobSettings& job);

}  // namespace tidepool::config
