#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <string_view>

#include "tests/core/simulated_work.h"

// One load after another: the size must soon be about what a cold start reaches.
namespace tidepool::core::simulation {
namespace {

struct Phase {
  std::string_view name;
  Load load;
  std::string_view looks_like{};  // At that load's size, its tasks take as long as that load's.
};

void PrintTo(const Phase& phase, std::ostream* out) { *out << phase.name; }

const Phase kPhases[] = {
    {"Crowd", {.work = sleeping(0.1), .clients = 180}},
    {"Computing", {.work = computing(0.001), .clients = 100}},
    {"Lock", {.work = calling(0.005), .clients = 100, .downstream = {.slots = 1}}},
    {"Step", {.work = sleeping(0.02), .rate = 2000}},
    {"Mixed", {.work = mix(0.5, computing(0.001), sleeping(0.02)), .clients = 256}, "Lock"},
    {"Slots", {.work = calling(0.02), .clients = 100, .downstream = {.slots = 8}}},
    {"Database", {.work = querying(0.001, 1e-5), .clients = 100}},
    {"Ceiling",
     {.work = calling(0.008, 0.3), .clients = 100, .downstream = {.most_callers = 20}},
     "Lock"},
};

constexpr double kSettleSeconds = 5;
constexpr double kUnseenSeconds = 20;  // Only the next trial finds a change that shows in nothing.

SimulatedPool new_pool(unsigned seed) {
  return {{.clock_step = seed % 2 ? 0 : kWindowsClockStep, .drift = 0.08, .stall = 0.003}, seed};
}

double size_after(SimulatedPool& pool, const Phase& phase, double seconds) {
  pool.run(phase.load, seconds);
  return pool.run(1).mean_workers;
}

double cold_size(const Phase& phase) {
  std::array<double, 3> sizes{};
  for (unsigned seed = 1; seed <= sizes.size(); ++seed) {
    SimulatedPool pool = new_pool(seed);
    sizes[seed - 1] = size_after(pool, phase, kSettleSeconds);
  }
  std::ranges::sort(sizes);
  return sizes[1];
}

void expect_to_follow(SimulatedPool& pool, const Phase& phase, double cold, double seconds) {
  const std::size_t told = pool.story().size();
  const double size = size_after(pool, phase, seconds);
  EXPECT_TRUE(size >= cold / 2 && size <= 2 * cold + 0.01)
      << phase.name << " has " << size << " workers, and " << cold
      << " from a cold start: " << pool.story().substr(told, 1000);
}

class Changes : public testing::TestWithParam<Phase> {};
INSTANTIATE_TEST_SUITE_P(Tuner, Changes, testing::ValuesIn(kPhases),
                         testing::PrintToStringParamName());

TEST_P(Changes, FromEveryOtherLoad) {
  const Phase& next = GetParam();
  const double cold = cold_size(next);
  for (const Phase& first : kPhases) {
    if (first.name == next.name) continue;
    for (const unsigned seed : {1U, 2U}) {
      SCOPED_TRACE(testing::Message() << "after " << first.name << ", seed " << seed);
      SimulatedPool pool = new_pool(seed);
      pool.run(first.load, kSettleSeconds + seed);
      const bool is_unseen = next.looks_like == first.name;
      expect_to_follow(pool, next, cold, is_unseen ? kUnseenSeconds : kSettleSeconds);
    }
  }
}

TEST(ChangesInARow, OfFourLoadsInEveryOrder) {
  std::array<std::size_t, 4> order{0, 1, 2, 3};
  std::array<double, 4> cold{};
  for (const std::size_t index : order) cold[index] = cold_size(kPhases[index]);
  unsigned seed = 0;
  do {
    SimulatedPool pool = new_pool(++seed);
    pool.run(kPhases[order[0]].load, kSettleSeconds);
    for (std::size_t place = 1; place < order.size(); ++place) {
      SCOPED_TRACE(testing::Message()
                   << "after " << kPhases[order[place - 1]].name << ", seed " << seed);
      expect_to_follow(pool, kPhases[order[place]], cold[order[place]], kSettleSeconds);
    }
  } while (std::ranges::next_permutation(order).found);
}

// Every task takes five times as long, and each still only waits.
TEST(ChangesInARow, ASlowerDownstreamKeepsTheWorkersThatItNeeds) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    SimulatedPool pool = new_pool(seed);
    pool.run({.work = sleeping(0.02), .clients = 100}, 5);
    EXPECT_GE(pool.run({.work = sleeping(0.1), .clients = 100}, 5).goodput, 0.9 * 1000)
        << pool.story();
  }
}

}  // namespace
}  // namespace tidepool::core::simulation
