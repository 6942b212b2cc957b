#pragma once

#include <atomic>
#include <cstdint>

#include "core/time.h"

namespace tidepool::os {

// Wakes one waiting thread. A set() that comes first is remembered, and each wait consumes it.
// Any thread may call set(), from a signal handler too; only one may wait.
class Event {
 public:
  void set() {
    if (state_.exchange(kSet) == kWaiting) wake(&state_);
  }

  void wait() { wait_until(core::Instant::max()); }

  // False if the deadline came first.
  bool wait_until(core::Instant deadline) {
    std::uint32_t expected = kClear;
    if (state_.compare_exchange_strong(expected, kWaiting)) {
      while (state_ == kWaiting && core::Clock::now() < deadline) sleep_while_waiting(deadline);
    }
    return state_.exchange(kClear) == kSet;
  }

 private:
  static constexpr std::uint32_t kClear = 0, kWaiting = 1, kSet = 2;

  // Uses only the address, since the waiter may already have destroyed the event.
  static void wake(void* address);
  void sleep_while_waiting(core::Instant deadline);

  std::atomic<std::uint32_t> state_{kClear};
};

}  // namespace tidepool::os
