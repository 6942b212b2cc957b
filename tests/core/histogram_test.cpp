#include "core/stats/histogram.h"

#include <gtest/gtest.h>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr double kPrecision = 1.0 / 32;

Histogram one_to_a_thousand_ms() {
  Histogram histogram;
  for (int i = 1; i <= 1000; ++i) histogram.add(i * 1ms);
  return histogram;
}

TEST(Histogram, IsAllZeroWhenEmpty) {
  const Histogram empty;
  EXPECT_EQ(empty.count(), 0U);
  EXPECT_EQ(empty.mean_seconds(), 0);
  EXPECT_EQ(empty.quantile_seconds(0.99), 0);
}

TEST(Histogram, KeepsItsPrecisionFromNanosecondsToADay) {
  for (Duration time = 16ns; time < 24h; time += time / 13) {
    Histogram histogram;
    histogram.add(time);
    ASSERT_NEAR(histogram.quantile_seconds(0.5) / to_seconds(time), 1, kPrecision + 1e-9);
  }
}

TEST(Histogram, FindsQuantilesAndAnExactMean) {
  const Histogram histogram = one_to_a_thousand_ms();
  for (const double fraction : {0.001, 0.5, 0.99, 1.0}) {
    EXPECT_NEAR(histogram.quantile_seconds(fraction), fraction, fraction * kPrecision);
  }
  EXPECT_NEAR(histogram.quantile_seconds(0), 0.001, 0.001 * kPrecision);
  EXPECT_NEAR(histogram.mean_seconds(), 0.5005, 1e-9);
}

TEST(Histogram, OneOutlierInAHundredIsBeyondThe99thPercentile) {
  Histogram histogram;
  for (int i = 0; i < 99; ++i) histogram.add(1ms);
  histogram.add(1s);
  EXPECT_LT(histogram.quantile_seconds(0.99), 0.002);
  histogram.add(1s);
  EXPECT_GT(histogram.quantile_seconds(0.99), 0.9);
}

TEST(Histogram, CountsUpToABound) {
  const Histogram histogram = one_to_a_thousand_ms();
  EXPECT_EQ(histogram.count_up_to(0.0005), 0U);
  EXPECT_NEAR(static_cast<double>(histogram.count_up_to(0.25)), 250, 250 * kPrecision);
  EXPECT_EQ(histogram.count_up_to(2), 1000U);
}

TEST(Histogram, TimesOutOfRangeCountAtItsEnds) {
  Histogram histogram;
  histogram.add(-1s);
  EXPECT_EQ(histogram.sum_seconds(), 0);
  histogram.add(Duration::max());
  EXPECT_LT(histogram.quantile_seconds(0.5), 1e-9);
  EXPECT_GT(histogram.quantile_seconds(1), to_seconds(24h));
}

TEST(Histogram, SinceLeavesOnlyWhatCameLater) {
  const Histogram earlier = one_to_a_thousand_ms();
  Histogram later = earlier;
  later.add(5s);
  const Histogram added = later.since(earlier);
  EXPECT_EQ(added.count(), 1U);
  EXPECT_NEAR(added.sum_seconds(), 5, 1e-9);
  EXPECT_NEAR(added.quantile_seconds(0), 5, 5 * kPrecision);
}

}  // namespace
}  // namespace tidepool::core
