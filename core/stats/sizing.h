#pragma once

#include <cstddef>

namespace tidepool::core {

// Requests that arrive at random and take a random time, as Erlang's C formula assumes.
struct Traffic {
  double rate_per_second = 0;
  double service_seconds = 0;

  // How many workers it keeps busy on average.
  double erlangs() const { return rate_per_second * service_seconds; }
};

struct Sizing {
  std::size_t workers = 0;
  double share_over_tolerance = 0;
};

// The smallest pool in which at most `share` of requests wait longer than the tolerance. Takes time
// in proportion to the answer.
Sizing smallest_pool(const Traffic& traffic, double tolerance_seconds, double share);

}  // namespace tidepool::core
