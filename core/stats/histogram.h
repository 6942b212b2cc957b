#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/time.h"

namespace tidepool::core {

// Counts durations in constant memory. Each doubling has 16 buckets, so a quantile is within 3%.
class Histogram {
 public:
  void add(Duration duration, std::size_t times = 1) {
    const auto nanoseconds = static_cast<std::uint64_t>(
        std::max<std::int64_t>(std::chrono::nanoseconds(duration).count(), 0));
    buckets_[bucket_of(nanoseconds)] += times;
    count_ += times;
    sum_seconds_ += static_cast<double>(nanoseconds * times) * 1e-9;
  }

  std::uint64_t count() const { return count_; }
  double sum_seconds() const { return sum_seconds_; }
  double mean_seconds() const { return count_ ? sum_seconds_ / static_cast<double>(count_) : 0; }

  // Zero when empty.
  double quantile_seconds(double fraction) const;

  // How many were at most this long, to a bucket's precision.
  std::uint64_t count_up_to(double seconds) const;

  // What has been added since this histogram was equal to `earlier`.
  Histogram since(const Histogram& earlier) const;

 private:
  static constexpr int kSubBits = 4;
  static constexpr std::size_t kBuckets = 44 << kSubBits;  // Up to 39 hours.

  static std::size_t bucket_of(std::uint64_t nanoseconds) {
    const int shift = std::max(static_cast<int>(std::bit_width(nanoseconds)) - kSubBits - 1, 0);
    const auto bucket = (static_cast<std::uint64_t>(shift) << kSubBits) + (nanoseconds >> shift);
    return static_cast<std::size_t>(std::min<std::uint64_t>(bucket, kBuckets - 1));
  }
  static double middle_seconds(std::size_t bucket);

  std::array<std::uint64_t, kBuckets> buckets_{};
  std::uint64_t count_ = 0;
  double sum_seconds_ = 0;
};

}  // namespace tidepool::core
