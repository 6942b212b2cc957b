#pragma once

#include "core/time.h"

namespace tidepool::os {

// How many cores' worth the process may use, given its affinity and its job's or cgroup's quota.
double usable_cores();

// Running totals, in seconds.
double process_cpu_seconds();
double idle_cpu_seconds();

// The step that a thread's processor time moves in.
core::Duration cpu_time_step();

}  // namespace tidepool::os
