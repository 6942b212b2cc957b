#pragma once

#include <algorithm>
#include <cstddef>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// What a worker did to become useful, in the course of a task.
struct Setup {
  double seconds = 0;
  bool failed = false;
};

// One worker's failures in a row. A worker that is new, or back from the bench, has yet to prove
// itself, and starts with one.
class Streak {
 public:
  // Of tasks that ran in a row.
  void add(std::size_t succeeded, std::size_t failed, const Setup& setup, Activity& counts) {
    const std::size_t lapses = std::min(failed, succeeded + (length_ == 0 ? 1 : 0));
    counts.lapses += static_cast<double>(lapses);
    length_ = succeeded > 0 ? 0 : length_ + failed;
    counts.run_seconds = std::max(counts.run_seconds - setup.seconds, 0.0);
    if (setup.failed) length_ = kBeyondChance;  // That is not bad input, so once is enough.
  }

  std::size_t length() const { return length_; }

 private:
  static constexpr std::size_t kBeyondChance = 1'000'000;

  std::size_t length_ = 1;
};

}  // namespace tidepool::core
