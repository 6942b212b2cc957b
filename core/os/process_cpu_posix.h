#pragma once

#include <sys/types.h>

namespace tidepool::os {

// Processor time of a process, of its living descendants and of those that they have collected.
double tree_cpu_seconds(pid_t root);

}  // namespace tidepool::os
