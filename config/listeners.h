#pragma once

#include <vector>

#include "config/config.h"
#include "config/value.h"
#include "net/options.h"

namespace tidepool::config {

// Reads "listeners". With `unguarded_jobs`, none may offer RUN beyond this machine.
std::vector<net::ListenerOptions> read_listeners(const Value& list, const Verbs& verbs,
                                                 bool unguarded_jobs);

}  // namespace tidepool::config
