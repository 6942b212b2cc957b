#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>

#include "core/os/event.h"
#include "core/time.h"

namespace tidepool {

// Polls until the condition holds. Only a failing test runs out of patience.
[[nodiscard]] inline bool eventually(const std::function<bool()>& condition) {
  const core::Instant deadline = core::Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (core::Clock::now() > deadline) return false;
    os::Event().wait_until(core::Clock::now() + std::chrono::milliseconds(1));
  }
  return true;
}

// Holds up any number of threads until it is opened.
class Door {
 public:
  void open() { open_ = true; }
  int waiting() const { return waiting_; }

  // False if a stop came first.
  bool pass(const std::stop_token& stop = {}) {
    ++waiting_;
    const bool ended = eventually([&] { return open_ || stop.stop_requested(); });
    --waiting_;
    return ended && open_;
  }

 private:
  std::atomic<bool> open_{false};
  std::atomic<int> waiting_{0};
};

}  // namespace tidepool
