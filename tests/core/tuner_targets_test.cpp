#include <gtest/gtest.h>

#include <algorithm>
#include <ostream>
#include <vector>

#include "tests/core/simulated_work.h"

// The policy from a cold start, against the best fixed size under the same noise.
namespace tidepool::core::simulation {
namespace {

constexpr unsigned kSeeds = 16;  // Half of them have Windows' clock.

struct Scenario {
  const char* name;
  Load load;
  std::size_t best_size;
  double switching = 0;
  double seconds = 8;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

const Work kConnecting{.cpu = 0.0002, .blocked = 0.001, .foreign_cpu = 0.003};

Load on_a_database(const std::function<Work(Random&)>& work, std::size_t connections = 100) {
  return {.work = work,
          .clients = 400,
          .setup = kConnecting,
          .downstream = {.most_connections = connections}};
}

const Scenario kScenarios[] = {
    {"DatabaseReads", on_a_database(querying(0.001, 1e-5)), 2, 0.12},
    {"DatabaseCommits", on_a_database(querying(0.001, 0.005)), 14, 0.12},
    {"DatabaseScans", on_a_database(querying(0.05, 1e-4)), 2, 0.1, 60},
    {"ConnectionCeiling", on_a_database(sleeping(0.03)), 100},
    {"LowConnectionCeiling", on_a_database(sleeping(0.01), 12), 12},
    {"CeilingAmongBadInput", on_a_database(mix(0.2, bad_input(0), sleeping(0.02)), 40), 40},
    {"CallCeiling",
     {.work = calling(0.02, 0.3), .clients = 256, .downstream = {.most_callers = 50}},
     50},
    {"LowCallCeiling",
     {.work = calling(0.005, 0.3), .clients = 256, .downstream = {.most_callers = 8}},
     8},
    {"FallingCurve",
     {.work = calling(0.01), .clients = 256, .downstream = {.best_callers = 24}},
     24},
    {"EarlyFallingCurve",
     {.work = calling(0.004, 0.5), .clients = 256, .downstream = {.best_callers = 6}},
     6},
    {"LateFallingCurve",
     {.work = calling(0.02, 0.5), .clients = 400, .downstream = {.best_callers = 80}},
     80},
    {"FallingCurveWithThinkingClients",
     {.work = calling(0.01, 0.3), .clients = 400, .think = 0.2, .downstream = {.best_callers = 24}},
     24},
    {"UnfairLock",
     {.work = calling(0.002, 0.5), .clients = 256, .downstream = {.slots = 1, .unfair = true}},
     2},
    {"UnevenSlots", {.work = calling(0.02, 0.8), .clients = 600, .downstream = {.slots = 16}}, 24},
    {"HeavyTailedClients", {.work = sleeping(0.04, 1.2), .clients = 100}, 100},
    {"ShortAndLongClients",
     {.work = mix(0.05, sleeping(0.5), sleeping(0.002)), .clients = 60},
     60,
     0,
     16},
    {"CostlyComputingWorkers",
     {.work = computing(0.004), .clients = 64, .setup = {.cpu = 0.45}},
     2,
     0.02},
    {"CheapWaitingWorkers", {.work = sleeping(0.05), .clients = 64, .setup = {.cpu = 0.02}}, 64},
    {"CostlyWaitingWorkers",
     {.work = sleeping(0.2), .clients = 64, .setup = {.cpu = 0.02, .blocked = 2}},
     64,
     0,
     120},
    {"Step", {.work = sleeping(0.02), .rate = 2000}, 200, 0, 5},
    {"HeavyTail", {.work = sleeping(0.02, 1.5), .rate = 1000}, 200},
    {"FewSlow", {.work = mix(0.05, sleeping(0.5), sleeping(0.002)), .rate = 1000}, 200},
    {"FastBesideALock",
     {.work = mix(0.2, calling(0.005), sleeping(0.02)), .rate = 900, .downstream = {.slots = 1}},
     200},
};

class Targets : public testing::TestWithParam<Scenario> {};
INSTANTIATE_TEST_SUITE_P(Tuner, Targets, testing::ValuesIn(kScenarios),
                         testing::PrintToStringParamName());

TEST_P(Targets, AreMet) {
  const Scenario& scenario = GetParam();
  const bool open_loop = scenario.load.rate > 0;
  std::vector<double> ratios;
  for (unsigned seed = 1; seed <= kSeeds; ++seed) {
    const Machine machine{.switching = scenario.switching,
                          .clock_step = seed % 2 ? 0 : kWindowsClockStep,
                          .drift = 0.08,
                          .stall = 0.003};
    SimulatedPool tuned(machine, seed);
    SimulatedPool fixed(machine, seed,
                        {.min_workers = scenario.best_size, .max_workers = scenario.best_size});
    const Report got = tuned.run(scenario.load, scenario.seconds);
    const Report best = fixed.run(scenario.load, scenario.seconds);

    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << tuned.story().substr(0, 1000));
    EXPECT_LT(got.refused, 0.002);
    EXPECT_LE(static_cast<double>(got.turns), (scenario.seconds - 2) / 2);
    if (open_loop) {
      EXPECT_LE(ratios.emplace_back(got.p99 / best.p99), 1.5);
    } else {
      EXPECT_GE(ratios.emplace_back(got.goodput / best.goodput), 0.8);
    }
  }
  std::ranges::sort(ratios);
  if (open_loop) {
    EXPECT_LE(ratios[kSeeds / 2], 1.2);
  } else {
    EXPECT_GE(ratios[kSeeds / 2], 0.9);
  }
}

}  // namespace
}  // namespace tidepool::core::simulation
