#pragma once

#include <exception>

#include "core/time.h"
#include "tidepool/pool_options.h"

// What a running request may ask of, or tell, the worker that runs it.
namespace tidepool::core::this_worker {

// The priority of the calling worker's pool; normal on any other thread.
Priority priority();

// Counts processor time that a child process has used since the last call as this pool's own, so
// that the tuner can tell busy children from waiting ones. Call it with 0 as the child starts, then
// every few tens of milliseconds while the child uses the CPU. Does nothing on other threads.
void add_child_cpu(double seconds);

// Marks time that the calling worker spends becoming useful, as in opening a connection or starting
// an interpreter, so that the tuner knows what a worker costs. To leave the scope by an exception
// says that the set-up was refused. Does nothing on other threads.
class SettingUp {
 public:
  SettingUp();
  SettingUp(const SettingUp&) = delete;
  SettingUp& operator=(const SettingUp&) = delete;
  ~SettingUp();

 private:
  const Instant began_ = Clock::now();
  const int exceptions_ = std::uncaught_exceptions();
};

}  // namespace tidepool::core::this_worker
