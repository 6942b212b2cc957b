#pragma once

#include <algorithm>
#include <cstddef>

#include "core/time.h"

namespace tidepool::net::flow {

// Tells when the memory in use has stayed far below its peak, so that the heap has pages to return.
class BurstWatch {
 public:
  // When to call has_ended().
  core::Instant due() const { return due_; }

  template <typename Now>
  void observe(std::size_t bytes, Now now) {
    peak_ = std::max(peak_, bytes);
    if (peak_ < kSmallestBurst || bytes > peak_ / 4) {
      due_ = core::Instant::max();
    } else if (due_ == core::Instant::max()) {
      due_ = now() + kCalm;
    }
  }

  // True once for each burst.
  bool has_ended(core::Instant now) {
    if (now < due_) return false;
    *this = {};
    return true;
  }

 private:
  static constexpr std::size_t kSmallestBurst = 4 << 20;
  static constexpr std::chrono::seconds kCalm{2};

  std::size_t peak_ = 0;
  core::Instant due_ = core::Instant::max();
};

}  // namespace tidepool::net::flow
