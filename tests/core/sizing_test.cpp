#include "core/stats/sizing.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tidepool::core {
namespace {

// The textbook form, by logarithms of factorials, where the product uses a recurrence.
double share_over(const Traffic& traffic, std::size_t workers, double tolerance) {
  const double load = traffic.erlangs();
  const auto size = static_cast<double>(workers);
  if (size <= load) return 1;
  const auto poisson = [&](double k) {
    return std::exp(k * std::log(load) - std::lgamma(k + 1) - load);
  };
  double some_idle = 0;
  for (std::size_t k = 0; k < workers; ++k) some_idle += poisson(static_cast<double>(k));
  const double all_busy = poisson(size) * size / (size - load);
  return all_busy / (some_idle + all_busy) *
         std::exp(-(size - load) * tolerance / traffic.service_seconds);
}

TEST(Sizing, MatchesTheClosedFormsForOneAndTwoWorkers) {
  const Sizing one = smallest_pool({0.5, 1}, 2, 0.5);
  EXPECT_EQ(one.workers, 1U);
  EXPECT_NEAR(one.share_over_tolerance, 0.5 / std::exp(1), 1e-12);

  const Sizing two = smallest_pool({1, 1}, 0, 0.5);
  EXPECT_EQ(two.workers, 2U);
  EXPECT_NEAR(two.share_over_tolerance, 1.0 / 3, 1e-12);
}

TEST(Sizing, GivesTheSmallestPoolThatMeetsTheTargetAtAnyScale) {
  for (const double rate : {0.1, 30.0, 2000.0, 250'000.0}) {
    for (const double tolerance : {0.0, 0.0001, 0.005, 1.0}) {
      for (const double share : {0.2, 0.01, 0.0001}) {
        SCOPED_TRACE(testing::Message() << rate << "/s, " << tolerance << " s, " << share);
        const Traffic traffic{rate, 0.02};
        const Sizing sizing = smallest_pool(traffic, tolerance, share);
        EXPECT_LE(sizing.share_over_tolerance, share);
        EXPECT_NEAR(sizing.share_over_tolerance, share_over(traffic, sizing.workers, tolerance),
                    share * 1e-6);
        EXPECT_GT(share_over(traffic, sizing.workers - 1, tolerance), share);
      }
    }
  }
}

TEST(Sizing, NoToleranceMakesUpForAPoolThatCannotKeepUp) {
  EXPECT_EQ(smallest_pool({64, 0.5}, 1e9, 0.01).workers, 33U);
}

}  // namespace
}  // namespace tidepool::core
