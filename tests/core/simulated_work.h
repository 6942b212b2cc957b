#pragma once

#include "tests/core/simulated_pool.h"

// Kinds of task, for a Load. Times are in seconds.
namespace tidepool::core::simulation {

inline constexpr double kOverhead = 10e-6;  // The CPU that any task takes.

// Real tasks of one kind differ a little in length.
inline double about(double seconds, Random& random) {
  return seconds * (0.97 + 0.06 * random.uniform());
}

inline auto computing(double seconds) {
  return [=](Random& random) { return Work{.cpu = about(seconds, random)}; };
}

// `sigma` is the spread of a log-normal length.
inline auto sleeping(double seconds, double sigma = 0.02) {
  return [=](Random& random) { return Work{kOverhead, random.log_normal(seconds, sigma)}; };
}

inline auto calling(double seconds, double sigma = 0.02) {
  return [=](Random& random) { return Work{kOverhead, random.log_normal(seconds, sigma), true}; };
}

// A database on the same machine computes, and then waits for its disk.
inline auto querying(double cpu, double disk) {
  return [=](Random& random) {
    return Work{.cpu = cpu / 5,
                .blocked = random.log_normal(disk, 0.5),
                .foreign_cpu = random.log_normal(cpu, 0.5)};
  };
}

inline auto bad_input(double seconds) {
  return [=](Random&) { return Work{.cpu = kOverhead, .blocked = seconds, .bad_input = true}; };
}

// That share of the tasks are of the first kind.
auto mix(double share, const auto& first, const auto& second) {
  return [=](Random& random) { return random.uniform() < share ? first(random) : second(random); };
}

}  // namespace tidepool::core::simulation
