#pragma once

#include <algorithm>

#include "core/time.h"

namespace tidepool::net {

// A steady rate with room for a burst. All the state of one subject is an instant: when it will
// have paid for what it has had.
struct RateLimit {
  int per_second;
  int burst;

  bool admits(core::Instant& paid_up, core::Instant now, int cost = 1) const {
    const core::Duration each = core::Duration(std::chrono::seconds(1)) / per_second;
    const core::Instant after = std::max(paid_up, now) + cost * each;
    if (after > now + burst * each) return false;
    paid_up = after;
    return true;
  }
};

}  // namespace tidepool::net
