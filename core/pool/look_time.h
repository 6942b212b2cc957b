#pragma once

#include <algorithm>

#include "core/time.h"

namespace tidepool::core {

// How long one thread should look for more work before it sleeps. Looking pays while it is shorter
// than a wake-up, which takes microseconds on a quiet machine and milliseconds on a busy host.
class LookTime {
 public:
  static constexpr Duration kShortest = std::chrono::microseconds(50);
  static constexpr Duration kLongest = std::chrono::milliseconds(3);

  // Work that comes within `hot_gap` of falling asleep shows that looking would have paid.
  explicit LookTime(Duration hot_gap) : hot_gap_(hot_gap) {}

  // `called` is when another thread last woke it, which may have been from an earlier sleep.
  void woke(Instant fell_asleep, Instant called, Instant now) {
    const bool was_called = called > fell_asleep;
    hot_ = (was_called ? called : now) - fell_asleep < hot_gap_;
    earning_since_ = now;
    if (!was_called) return;
    // Slow wake-ups are rare and cost the most, so each is believed at once and forgotten slowly.
    const Duration cost = std::min(now - called, kLongest);
    wake_cost_ = std::max(cost, wake_cost_ - (wake_cost_ - cost) / 16);
  }

  // No more looking until a sleep proves short.
  void cool() { hot_ = false; }
  bool is_hot() const { return hot_; }

  // Calls `found` until it returns true, or the time is up. Looking for more than the shortest time
  // is paid for with half of the other time awake, so a light load cannot keep a thread spinning.
  bool look(const auto& found, const auto& clock) {
    if (!hot_) return false;
    Instant now = clock();
    credit_ = std::min(credit_ + (now - earning_since_) / 2, kMostCredit);
    const Instant free_until = now + kShortest;
    const Instant until =
        free_until + std::min(wake_cost_ - std::min(wake_cost_, kShortest), credit_);
    earning_since_ = now;
    while (now < until && !found()) now = clock();
    const Duration spent = std::max(now - free_until, Duration::zero());
    credit_ -= std::min(spent, credit_);
    earning_since_ += spent;
    return now < until;
  }

 private:
  static constexpr Duration kMostCredit = 3 * kLongest;

  const Duration hot_gap_;
  bool hot_ = false;
  Duration wake_cost_{}, credit_{};
  Instant earning_since_;
};

}  // namespace tidepool::core
