#pragma once

#include "tidepool/pool_options.h"

// What a running task may ask of, or tell, the worker that runs it.
namespace tidepool::core::this_worker {

// The priority of the calling worker's pool; normal on any other thread.
Priority priority();

// Counts processor time that a child process has used since the last call as this pool's own, so
// that the tuner can tell busy children from waiting ones. Call it with 0 as the child starts, then
// every few tens of milliseconds while the child uses the CPU. Does nothing on other threads.
void add_child_cpu(double seconds);

}  // namespace tidepool::core::this_worker
