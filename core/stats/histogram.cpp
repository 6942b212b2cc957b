#include "core/stats/histogram.h"

#include <cmath>

namespace tidepool::core {

double Histogram::middle_seconds(std::size_t bucket) {
  const int shift = std::max(static_cast<int>(bucket >> kSubBits) - 1, 0);
  const auto step = static_cast<double>(bucket - (static_cast<std::size_t>(shift) << kSubBits));
  return std::ldexp(step + 0.5, shift) * 1e-9;
}

double Histogram::quantile_seconds(double fraction) const {
  const double rank = std::max(1.0, std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) return middle_seconds(bucket);
  }
  return 0;
}

std::uint64_t Histogram::count_up_to(double seconds) const {
  std::uint64_t total = 0;
  for (std::size_t bucket = 0; bucket < kBuckets && middle_seconds(bucket) <= seconds; ++bucket) {
    total += buckets_[bucket];
  }
  return total;
}

Histogram Histogram::since(const Histogram& earlier) const {
  Histogram result = *this;
  for (std::size_t i = 0; i < kBuckets; ++i) result.buckets_[i] -= earlier.buckets_[i];
  result.count_ -= earlier.count_;
  result.sum_seconds_ -= earlier.sum_seconds_;
  return result;
}

}  // namespace tidepool::core
