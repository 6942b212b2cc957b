#include "tests/service/run_simulation.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "core/text.h"

namespace tidepool::service {
namespace {

// TIDEPOOL_SEED=N runs that seed alone, and TIDEPOOL_SEEDS=N the first N.
std::optional<std::uint32_t> number_in_environment(const char* name) {
  const char* const text = std::getenv(name);
  return text ? core::parse_number<std::uint32_t>(text) : std::nullopt;
}

TEST(RunSimulation, EveryPromiseHoldsInEveryOrderOfEvents) {
  const auto chosen = number_in_environment("TIDEPOOL_SEED");
  const std::uint32_t count = chosen ? 1 : number_in_environment("TIDEPOOL_SEEDS").value_or(2000);
  for (std::uint32_t seed = chosen.value_or(0); seed < chosen.value_or(0) + count; ++seed) {
    const SimulationResult result = simulate_runs(seed);
    ASSERT_EQ(result.broken_promise, "") << result.trace << "Replay it with TIDEPOOL_SEED=" << seed;
  }
}

TEST(RunSimulation, ASeedReplays) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(simulate_runs(seed).trace, simulate_runs(seed).trace);
    EXPECT_NE(simulate_runs(seed).trace, simulate_runs(seed + 1).trace);
  }
}

}  // namespace
}  // namespace tidepool::service
