#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>

#include "core/time.h"

namespace tidepool::service {

// Estimates from a function's latest runs how many are worth sending to a process together, as a
// row. Any thread; of two calls of note() at once, one may be lost.
class FunctionPace {
 public:
  // A row is meant to take this long. What has not begun after kLongestRow is taken back.
  static constexpr std::chrono::microseconds kRowTime{500}, kLongestRow{2000};
  static constexpr std::size_t kMostRuns = 32;

  // `took` is the runner's own measurement. The server's would include the waits of a busy machine,
  // and so shorten rows when they help most. A byte of result counts as a nanosecond.
  void note(core::Duration took, std::size_t bytes) {
    const core::Duration cost = std::min(took + std::chrono::nanoseconds(bytes), kSlow);
    typical_.store((15 * typical() + cost) / 16, std::memory_order_relaxed);
  }
  void note_failure() { note(kSlow, 0); }

  std::size_t row_size() const {
    const auto fits = kRowTime / std::max(typical(), core::Duration(1));
    return std::clamp<std::size_t>(static_cast<std::size_t>(fits), 1, kMostRuns);
  }

 private:
  // No run counts for more, since a tiny one looks slow whenever its process loses the CPU.
  static constexpr core::Duration kSlow = kRowTime;

  core::Duration typical() const { return typical_.load(std::memory_order_relaxed); }

  std::atomic<core::Duration> typical_{kSlow};
};

}  // namespace tidepool::service
