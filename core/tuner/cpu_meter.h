#pragma once

#include <deque>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// Turns running totals of processor time into the CPU that was spare over the last tenth of a
// second, which is long enough to smooth the coarse steps that the totals move in.
class CpuMeter {
 public:
  struct Totals {
    Instant time;
    double own_seconds = 0;   // This process and its children.
    double idle_seconds = 0;  // The processors that it may run on.
  };

  CpuState update(const Totals& now, double cores) {
    totals_.push_back(now);
    while (totals_.size() > 2 && now.time - totals_[1].time >= std::chrono::milliseconds(100)) {
      totals_.pop_front();
    }
    const Totals& then = totals_.front();
    const double seconds = to_seconds(now.time - then.time);
    if (seconds <= 0) return {cores, cores};
    const double under_quota = cores - (now.own_seconds - then.own_seconds) / seconds;
    const double idle = (now.idle_seconds - then.idle_seconds) / seconds;
    // Idle processors cannot show that a quota is used up, so allow for one step of error there.
    const double error = idle > under_quota + 2 * kOneStep ? std::min(kOneStep, cores / 3) : 0;
    return {cores, std::max(std::min(under_quota - error, idle), 0.0)};
  }

 private:
  static constexpr double kOneStep = 0.16;  // In cores: 15.6 ms in a tenth of a second.

  std::deque<Totals> totals_;
};

}  // namespace tidepool::core
