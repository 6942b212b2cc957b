#pragma once

#include <atomic>
#include <cstddef>

namespace tidepool::core {

// Caps how many requests run at once, in whichever pools they are. The rest wait in their queues.
// Any thread may use it.
class Gate {
 public:
  // 0 is no cap. What is already running counts toward a new one.
  void set_limit(std::size_t limit) { limit_ = limit == 0 ? kUnlimited : limit; }

  std::size_t free_places() const {
    const std::size_t limit = limit_, running = running_;
    return running < limit ? limit - running : 0;
  }

  bool try_enter() {
    for (std::size_t running = running_; running < limit_;) {
      if (running_.compare_exchange_weak(running, running + 1)) return true;
    }
    return false;
  }

  void leave() { --running_; }

 private:
  static constexpr auto kUnlimited = static_cast<std::size_t>(-1);

  std::atomic<std::size_t> limit_{kUnlimited};
  std::atomic<std::size_t> running_{0};
};

}  // namespace tidepool::core
