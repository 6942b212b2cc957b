#pragma once

#include <deque>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// A pool's latest activity, in bounded memory, looked back on by time or by completions.
class History {
 public:
  void add(const Activity& tick);

  // The latest ticks that cover this long, up to a quarter of a second.
  Activity last(Duration span) const;

  // The latest stretch that ends in a completion and covers this much, or all that is kept.
  Activity last_completions(double count, double seconds = 0) const;

  const Activity& total() const { return total_; }
  double seconds_without_completion() const { return unfinished_.seconds; }

 private:
  std::deque<Activity> ticks_;     // Newest first.
  std::deque<Activity> finishes_;  // Newest first; each runs from one completing tick to the next.
  Activity unfinished_;
  Activity total_;
};

}  // namespace tidepool::core
