#pragma once

#include <cstdint>
#include <string>

namespace tidepool::service {

struct SimulationResult {
  std::string broken_promise;  // Empty if all held.
  std::string trace;  // What happened, a line for each event. A seed always gives the same.
};

// Drives the registry through random calls, faults, reloads, stops and kills, and checks what
// docs/runs.md promises.
SimulationResult simulate_runs(std::uint32_t seed);

}  // namespace tidepool::service
