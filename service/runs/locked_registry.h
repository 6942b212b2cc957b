#pragma once

#include <atomic>
#include <cstddef>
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
    Effects effects = registry_.take_effects();
    ++carrying_out_;
    lock.unlock();
    for (const auto& effect : effects) {
      try {
        effect();
      } catch (const std::exception& error) {
        static log::Throttle failures;
        failures.warn("a request about a run has failed: {}", error.what());
      }
    }
    effects.clear();
    if (--carrying_out_ == 0 && is_watched_) quiet_.set();
  }

  template <typename Read>
  auto read(Read read) const {
    const os::Lock lock(mutex_);
    return read(std::as_const(registry_));
  }

  // For one thread. It waits for effects too, since they may hold pools, and a pool must not be
  // destroyed by its own worker.
  template <typename IsDone>
  bool wait_until(core::Instant deadline, IsDone is_done) {
    for (;;) {
      os::Lock lock(mutex_);
      is_watched_ = true;
      if (carrying_out_ == 0 && is_done(std::as_const(registry_))) return true;
      lock.unlock();
      if (!quiet_.wait_until(deadline)) return false;
    }
  }

 private:
  mutable os::Mutex mutex_;
  Registry registry_ TIDEPOOL_GUARDED_BY(mutex_);
  std::atomic<std::size_t> carrying_out_{0};  // How many threads are carrying out effects.
  std::atomic<bool> is_watched_{false};
  os::Event quiet_;
};

}  // namespace tidepool::service
