#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "core/tuner/decision.h"
#include "core/tuner/snapshot.h"

namespace tidepool::core {

// Lets go of workers that the last three seconds did not need, half at most each half second.
class IdleShrinker {
 public:
  std::optional<Decision> decide(const Snapshot& now) {
    peaks_[slot_] = std::max(peaks_[slot_], now.peak_busy);
    if (now.backlog > 0) peaks_[slot_] = std::max(peaks_[slot_], now.workers);
    if (now.time < slot_end_) return std::nullopt;

    const std::size_t peak = *std::ranges::max_element(peaks_);
    slot_ = (slot_ + 1) % peaks_.size();
    peaks_[slot_] = now.busy;
    slot_end_ = now.time + std::chrono::milliseconds(500);

    const std::size_t keep = std::max({peak + peak / 8, now.workers / 2, now.min_workers});
    const std::size_t not_worth_a_change = keep == now.min_workers ? 0 : keep / 6 + 1;
    if (keep + not_worth_a_change >= now.workers) return std::nullopt;
    return Decision{keep, Reason::idle};
  }

 private:
  std::array<std::size_t, 6> peaks_{};
  std::size_t slot_ = 0;
  Instant slot_end_;
};

}  // namespace tidepool::core
