#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "tests/core/simulated_work.h"

// The real policy against loads whose best size is known.
namespace tidepool::core::simulation {
namespace {

const Load kStep{.work = sleeping(0.02), .rate = 2000};
const Load kCpu{.work = computing(0.001), .clients = 256};
const Load kLock{.work = calling(0.005), .clients = 256, .downstream = {.slots = 1}};

// Half compute for 1 ms and half sleep for 20 ms: 2 cores finish 4000 a second with 44 workers.
const Load kMixed{.work = mix(0.5, computing(0.001), sleeping(0.02)), .clients = 256};

// Shows the pool's resizes if a test fails while it is in scope.
struct Pool : SimulatedPool {
  using SimulatedPool::SimulatedPool;

  ~Pool() {
    if (failures() > failures_before) ADD_FAILURE() << story().substr(0, 1500);
  }

  static int failures() {
    return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
  }
  int failures_before = failures();
};

// Each test runs with several seeds, and with clocks that are exact or move as on Windows.
class Tuning : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  static Pool pool_on(Machine machine = {}, const PoolOptions& options = {}) {
    machine.clock_step = std::get<1>(GetParam()) ? kWindowsClockStep : 0;
    return {machine, static_cast<unsigned>(std::get<0>(GetParam())), options};
  }
};

INSTANTIATE_TEST_SUITE_P(Seeds, Tuning, testing::Combine(testing::Range(1, 4), testing::Bool()));

TEST_P(Tuning, MeetsABlockingStepAtOnceAndSettles) {
  Pool pool = pool_on();
  const Report start = pool.run(kStep, 0.5);
  const Report rest = pool.run(10);
  EXPECT_LT(start.wait_p99, 0.07);
  EXPECT_LT(rest.wait_p99, 0.003);
  EXPECT_LE(std::max(start.peak_workers, rest.peak_workers), 120U);
  EXPECT_LE(rest.resizes, 6U);
}

TEST_P(Tuning, SizesForBlockingTasksOfAnyLength) {
  for (const double length : {0.001, 0.01, 0.1, 1.0, 10.0}) {
    for (const double needed : {10, 100}) {
      if (needed / length > 20'000) continue;
      SCOPED_TRACE(fmt::format("{} workers' worth of {} s", needed, length));
      Pool pool = pool_on();
      const Report start =
          pool.run({.work = sleeping(length), .rate = needed / length}, 1 + length);
      const Report rest = pool.run(3 + 20 * length);
      EXPECT_LE(rest.wait_p99, 0.005 + length / 4);
      EXPECT_LE(start.peak_workers, 2 * needed + 20);
      EXPECT_LE(rest.mean_workers, 2 * needed + 20);
    }
  }
}

TEST_P(Tuning, GivesEveryBlockedClientAWorker) {
  for (const double length : {0.02, 0.2, 2.0}) {
    SCOPED_TRACE(length);
    Pool pool = pool_on();
    pool.run({.work = sleeping(length), .clients = 300}, 1);
    const Report rest = pool.run(20 * length);
    EXPECT_GE(rest.goodput, 0.95 * 300 / length);
    EXPECT_LE(rest.peak_workers, 375U);
  }
}

TEST_P(Tuning, SizesForBlockingTasksOfVeryVariedLength) {
  Pool pool = pool_on();
  const auto varied = [](Random& random) { return Work{10e-6, random.exponential(0.05)}; };
  pool.run({.work = varied, .rate = 1000}, 2);
  const Report rest = pool.run(20);
  EXPECT_LT(rest.wait_p99, 0.015);
  EXPECT_LE(rest.peak_workers, 110U);
}

TEST_P(Tuning, ServesClientsWhoseTasksAreLongAndVaried) {
  for (const double length : {0.1, 2.0}) {
    SCOPED_TRACE(length);
    Pool pool = pool_on();
    const auto varied = [=](Random& random) { return Work{10e-6, random.exponential(length)}; };
    pool.run({.work = varied, .clients = 300}, 2 + 10 * length);
    EXPECT_GE(pool.run(100 * length).goodput, 0.95 * 300 / length);
  }
}

TEST_P(Tuning, FollowsTasksThatTurnSlower) {
  for (const double length : {0.06, 0.5}) {
    SCOPED_TRACE(length);
    Pool pool = pool_on();
    pool.run({.work = sleeping(0.02), .rate = 500}, 3);
    pool.run({.work = sleeping(length), .rate = 500}, 1 + 10 * length);
    EXPECT_LE(pool.run(10).wait_p99, length / 4);
  }
}

TEST_P(Tuning, StopsAtTheCores) {
  for (const double cores : {1, 2, 16, 64}) {
    for (const double length : {0.001, 0.03, 1.0, 10.0}) {
      if (cores / length > 20'000) continue;
      SCOPED_TRACE(fmt::format("{} cores, {} s", cores, length));
      Pool pool = pool_on({.cores = cores});
      const Report start = pool.run({.work = computing(length), .clients = 256}, 2 + 8 * length);
      const Report rest = pool.run(2 + 40 * length);
      EXPECT_GE(rest.goodput, 0.95 * cores / length);
      EXPECT_LE(pool.workers(), cores + (length < 1 ? 2 : 12));  // Long tasks look stalled.
      EXPECT_LE(start.peak_workers, std::max(16.0, 2 * cores));
      EXPECT_LE(rest.turns, 2U);
    }
  }
}

TEST_P(Tuning, ComesDownToTheCoresThoughTheMachineDrifts) {
  Pool pool = pool_on({.drift = 0.15, .stall = 0.01});
  pool.run(kStep, 2);
  pool.run(kCpu, 15);
  EXPECT_LE(pool.run(3).mean_workers, 4);
}

TEST_P(Tuning, StopsAtAQuota) {
  for (const double quota : {0.5, 2.0}) {
    Pool pool = pool_on({.cores = 16, .quota = quota});
    const Report start = pool.run(kCpu, 3);
    const Report rest = pool.run(10);
    EXPECT_GE(rest.goodput, 0.95 * quota * 1000);
    EXPECT_LE(rest.peak_workers, quota + 2);
    EXPECT_LE(start.peak_workers, 16U);
  }
}

TEST_P(Tuning, DoesNotFightABusyNeighbour) {
  for (const double neighbours : {1, 2, 8}) {
    SCOPED_TRACE(neighbours);
    Pool pool = pool_on({.neighbours = neighbours});
    const Report start = pool.run(kCpu, 3);
    const Report rest = pool.run(10);
    EXPECT_LE(rest.peak_workers, 6U);
    EXPECT_LE(start.peak_workers, 16U);
  }
}

TEST_P(Tuning, GrowsForBlockingTasksBesideABusyNeighbour) {
  Pool pool = pool_on({.neighbours = 4});
  pool.run(kStep, 1);
  EXPECT_LT(pool.run(5).wait_p99, 0.003);
}

TEST_P(Tuning, MakesUpForOneParkedWorker) {
  Pool pool = pool_on();
  pool.submit({.blocked = 1000});
  pool.run(kCpu, 3);
  const Report rest = pool.run(20);
  EXPECT_GE(rest.goodput, 1900);
  EXPECT_LE(rest.peak_workers, 5U);
}

TEST_P(Tuning, FillsTheCpuWithAMixedLoad) {
  Pool pool = pool_on();
  pool.run(kMixed, 1);
  const Report rest = pool.run(20);
  EXPECT_GE(rest.goodput, 0.94 * 4000);  // A cut whose loss is within the noise stands for a rest.
  EXPECT_LE(rest.peak_workers, 100U);
}

TEST_P(Tuning, BacksAwayFromALock) {
  Pool pool = pool_on();
  const Report start = pool.run(kLock, 3);
  const Report rest = pool.run(60);
  EXPECT_LE(start.peak_workers, 64U);
  EXPECT_LE(rest.peak_workers, 8U);
  EXPECT_GE(rest.goodput, 0.98 * 200);
  EXPECT_LE(rest.resizes, 14U);
}

TEST_P(Tuning, SettlesNearTheSlotsOfADownstream) {
  for (const std::size_t slots : {1, 4, 16, 64}) {
    for (const double length : {0.005, 0.05, 1.0}) {
      SCOPED_TRACE(fmt::format("{} slots, {} s", slots, length));
      Pool pool = pool_on();
      const double first_cycle = length * 512 / static_cast<double>(slots);
      pool.run({.work = calling(length), .clients = 600, .downstream = {.slots = slots}},
               3 + 100 * length + 5 * first_cycle);
      const Report rest = pool.run(5 + 200 * length);
      EXPECT_GE(rest.goodput, 0.95 * static_cast<double>(slots) / length);
      EXPECT_LE(rest.mean_workers, 5 * slots);
    }
  }
}

TEST_P(Tuning, SettlesNearTheSlotsWhenCallsVaryInLength) {
  Pool pool = pool_on();
  const auto varied = [](Random& random) { return Work{10e-6, random.exponential(0.02), true}; };
  pool.run({.work = varied, .clients = 600, .downstream = {.slots = 16}}, 15);
  const Report rest = pool.run(60);
  EXPECT_GE(rest.goodput, 0.95 * 800);
  EXPECT_LE(rest.mean_workers, 100);  // Noise this large hides that the curve is flat.
}

TEST_P(Tuning, FollowsADownstreamThatGainsSlots) {
  Pool pool = pool_on();
  Load load{.work = calling(0.02), .clients = 600, .downstream = {.slots = 8}};
  pool.run(load, 30);
  load.downstream.slots = 40;
  pool.run(load, 25);
  const Report rest = pool.run(10);
  EXPECT_GE(rest.goodput, 0.95 * 2000);
  EXPECT_LE(rest.mean_workers, 60);
}

TEST_P(Tuning, RidesOutADownstreamThatFreezes) {
  Pool pool = pool_on();
  Load load{.work = calling(0.02), .clients = 600, .downstream = {.slots = 16}};
  pool.run(load, 10);
  load.downstream.slots = 0;
  const std::size_t before = pool.workers();
  EXPECT_LE(pool.run(load, 5).peak_workers, 100U);
  EXPECT_GT(pool.workers(), before);

  load.downstream.slots = 16;
  EXPECT_GE(pool.run(load, 5).goodput, 0.95 * 800);
  const Report rest = pool.run(10);
  EXPECT_GE(rest.goodput, 0.95 * 800);
  EXPECT_LE(rest.mean_workers, 48);
}

TEST_P(Tuning, DoesNotMistakeFailingFasterForAGain) {
  Pool pool = pool_on();
  pool.run(
      {.work = calling(0.02), .clients = 600, .downstream = {.slots = 8, .gives_up_after = 0.1}},
      10);
  const Report rest = pool.run(20);
  EXPECT_GE(rest.goodput, 0.95 * 400);
  EXPECT_LE(rest.mean_workers, 12);
}

TEST_P(Tuning, RecoversFromADownstreamThatFailsAfterADelay) {
  Pool pool = pool_on();
  Load load{
      .work = calling(0.02), .clients = 600, .downstream = {.slots = 16, .gives_up_after = 1}};
  pool.run(load, 10);
  load.downstream.slots = 0;
  pool.run(load, 20);
  load.downstream.slots = 16;
  pool.run(load, 15);
  const Report rest = pool.run(10);
  EXPECT_GE(rest.goodput, 0.95 * 800);
  EXPECT_LE(rest.mean_workers, 24);
}

TEST_P(Tuning, RetriesACeilingRarelyAndFindsThatItHasRisen) {
  Pool pool = pool_on();
  Load load{.work = calling(0.1), .clients = 200, .downstream = {.most_callers = 30}};
  pool.run(load, 5);
  const Report capped = pool.run(200);
  EXPECT_LE(capped.refused * capped.goodput * 200, 5);
  EXPECT_GE(capped.goodput, 0.95 * 300);

  load.downstream.most_callers = 60;
  pool.run(load, 150);
  const Report rest = pool.run(20);
  EXPECT_GE(rest.goodput, 0.9 * 600);
  EXPECT_LT(rest.refused, 0.001);
}

TEST_P(Tuning, FollowsACeilingThatFalls) {
  Pool pool = pool_on();
  Load load{.work = calling(0.02, 0.3), .clients = 100};
  pool.run(load, 2);
  load.downstream.most_callers = 20;
  const Report after = pool.run(load, 20);
  EXPECT_GE(after.goodput, 0.9 * 1000);
  EXPECT_LT(after.refused, 0.02);
  EXPECT_LT(pool.run(10).refused, 0.001);
}

TEST_P(Tuning, BadInputDoesNotShrinkThePool) {
  for (const double share : {0.002, 0.05, 0.5, 0.9}) {
    for (const double fails_after : {0.0, 0.05}) {
      SCOPED_TRACE(fmt::format("{} fail after {} s", share, fails_after));
      Pool pool = pool_on();
      Load load{.work = sleeping(0.05), .rate = 1000};
      pool.run(load, 1);
      load.work = mix(share, bad_input(fails_after), load.work);
      const Report after = pool.run(load, 8);
      EXPECT_EQ(after.ceiling_cuts, 0U);
      EXPECT_LT(after.wait_p99, share < 0.9 ? 0.05 : 0.4);
    }
  }
}

TEST_P(Tuning, AnOutageIsNoCeiling) {
  Pool pool = pool_on();
  Load load{.work = calling(0.05), .rate = 1000};
  pool.run(load, 2);
  load.downstream.most_callers = 0;
  EXPECT_EQ(pool.run(load, 2.5).ceiling_cuts, 0U);
  load.downstream.most_callers = kUnlimited;
  pool.run(load, 1);
  EXPECT_LT(pool.run(3).wait_p99, 0.01);
}

TEST_P(Tuning, FindsAFallingCurveThatItPassedBeforeAnyTaskFinished) {
  Pool pool = pool_on();
  pool.run({.work = calling(0.1, 0.3), .clients = 256, .downstream = {.best_callers = 40}}, 60);
  EXPECT_GE(pool.run(60).goodput, 0.9 * 200);
}

TEST_P(Tuning, StartsFewCostlyWorkersAndKeepsThemBetweenBursts) {
  Pool pool = pool_on();
  const Load bursts{
      .work = sleeping(0.2), .burst = 40, .burst_period = 15, .setup = {.blocked = 2}};
  EXPECT_LE(pool.run(bursts, 60).setups, 20U);
  EXPECT_LE(pool.run(120).setups, 10U);
  EXPECT_EQ(pool.run({}, 150).fewest_workers, 2U);
}

TEST_P(Tuning, KeepsWorkersBetweenBursts) {
  Pool pool = pool_on();
  pool.run({.work = sleeping(0.1), .burst = 100, .burst_period = 1}, 3);
  const Report rest = pool.run(20);
  EXPECT_LT(rest.wait_p99, 0.01);
  EXPECT_LE(rest.peak_workers, 128U);
  EXPECT_EQ(rest.resizes, 0U);
}

TEST_P(Tuning, DoesNotGrowForBurstsOfComputing) {
  Pool pool = pool_on();
  const Report all = pool.run({.work = computing(0.001), .burst = 500, .burst_period = 1}, 20);
  EXPECT_LE(all.peak_workers, 16U);
  EXPECT_LE(all.mean_workers, 6);
}

TEST_P(Tuning, KeepsGrowingWhileNothingFinishes) {
  Pool pool = pool_on();
  pool.run(kCpu, 3);
  pool.run({.work = sleeping(1000), .clients = 40}, 8);
  EXPECT_EQ(pool.backlog(), 0U);
}

TEST_P(Tuning, StaysWithinItsBounds) {
  Pool pool = pool_on({}, {.min_workers = 5, .max_workers = 20});
  EXPECT_EQ(pool.run(kStep, 2).peak_workers, 20U);
  EXPECT_EQ(pool.run({}, 20).fewest_workers, 5U);
}

TEST_P(Tuning, ReturnsToTheMinimumGradually) {
  for (const Load& after : {Load{}, Load{.work = sleeping(0.02), .rate = 5}}) {
    for (const Load& load : {kStep, kCpu, kLock, kMixed, Load{sleeping(0.1), 512}}) {
      Pool pool = pool_on();
      pool.run(load, 3);
      const std::size_t before = pool.workers();
      EXPECT_GE(pool.run(after, 1).fewest_workers, before / 2);
      EXPECT_EQ(pool.run(9).fewest_workers, 2U);
    }
  }
}

TEST_P(Tuning, MeetsABlockingStepPromptlyAfterAContendedLoad) {
  Pool pool = pool_on();
  pool.run(kLock, 8);
  pool.set_load({});
  while (pool.backlog() > 0) pool.run(0.01);
  const Report start = pool.run(kStep, 2);
  EXPECT_LT(start.wait_p99, 0.8);
  EXPECT_LT(pool.run(1).wait_p99, 0.003);
}

TEST_P(Tuning, KeepsTheKneeThroughBurstsOnAContendedLoad) {
  Pool pool = pool_on();
  pool.run({.work = kLock.work,
            .clients = 64,
            .burst = 150,
            .burst_period = 1,
            .downstream = kLock.downstream},
           5);
  EXPECT_LE(pool.run(20).peak_workers, 8U);
}

TEST_P(Tuning, FollowsOneLoadAfterAnother) {
  struct Expected {
    const char* name;
    Load load;
    double goodput, workers;
  };
  const Expected all[] = {{"step", kStep, 1900, 100},
                          {"cpu", kCpu, 1900, 4},
                          {"lock", kLock, 190, 8},
                          {"mixed", kMixed, 3800, 100}};
  for (const Expected& first : all) {
    for (const Expected& second : all) {
      if (&first == &second) continue;
      SCOPED_TRACE(fmt::format("{}, then {}", first.name, second.name));
      Pool pool = pool_on();
      pool.run(first.load, 5);
      pool.run(second.load, &first == &all[2] || &second == &all[2] ? 30 : 4);
      const Report rest = pool.run(3);
      EXPECT_GE(rest.goodput, second.goodput);
      EXPECT_LE(rest.mean_workers, second.workers);
    }
  }
}

}  // namespace
}  // namespace tidepool::core::simulation
