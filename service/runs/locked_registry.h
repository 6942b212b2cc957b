#pragma once

#include <type_traits>
#include <utility>

#include "core/log.h"
#include "core/os/event.h"
#include "core/os/mutex.h"
#include "service/runs/registry.h"

namespace tidepool::service {

// The registry, for any thread. The lock is never held while a disk, a pool or a caller is called.
class LockedRegistry {
 public:
  LockedRegistry(RegistryHost& host, config::UtcOffset time_zone)
      : registry_(host, std::move(time_zone)) {}

  // Calls `use` with the registry, and then carries out the effects on this thread.
  template <typename Use>
  void with(Use use) {
    os::Lock lock(mutex_);
    use(registry_);
    const Effects effects = registry_.take_effects();
    const bool is_quiet = is_watched_ && !registry_.is_busy();
    lock.unlock();
    for (const auto& effect : effects) {
      try {
        effect();
      } catch (const std::exception& error) {
        static log::Throttle failures;
        failures.warn("a request about a run has failed: {}", error.what());
      }
    }
    if (is_quiet) quiet_.set();
  }

  template <typename Read>
  auto read(Read read) const {
    const os::Lock lock(mutex_);
    return read(std::as_const(registry_));
  }

  // For one thread. `is_done` can hold only while the registry is not busy.
  template <typename IsDone>
  bool wait_until(core::Instant deadline, IsDone is_done) {
    for (;;) {
      os::Lock lock(mutex_);
      is_watched_ = true;
      if (is_done(std::as_const(registry_))) return true;
      lock.unlock();
      if (!quiet_.wait_until(deadline)) return false;
    }
  }

 private:
  mutable os::Mutex mutex_;
  Registry registry_ TIDEPOOL_GUARDED_BY(mutex_);
  bool is_watched_ TIDEPOOL_GUARDED_BY(mutex_) = false;
  os::Event quiet_;
};

}  // namespace tidepool::service
