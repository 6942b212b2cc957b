#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// A shared machine's own speed wanders by up to this much. Twice that means another load.
inline constexpr double kDrift = 0.25;

// How a pool did at one size.
struct Reading {
  std::size_t workers = 0;
  double busy = 0;
  double arrivals = 0;
  double goodput = 0;
  double error = 0;       // The standard error of the goodput, as a share of it.
  bool steady = false;    // No long tasks reached over its ends, to make it err unseen.
  bool complete = false;  // To measure on would tell little more.
  bool queued = false;    // Requests kept waiting.
  bool pinned = false;    // The same number ran all the time: each client waits for its reply.

  // Whether the goodput is the most that the pool could do, and not just what it was sent.
  bool is_saturated() const { return queued || pinned; }

  // As logarithms of a ratio, so that 0.1 is about 10%.
  double growth_from(const Reading& other) const { return std::log(busy / other.busy); }
  double gain_over(const Reading& other) const { return std::log(goodput / other.goodput); }
  double distance_from(const Reading& other) const {
    return std::max({std::abs(growth_from(other)), std::abs(gain_over(other)),
                     std::log(arrivals / other.arrivals)});
  }
  double noise_against(const Reading& other) const { return std::hypot(error, other.error); }
};

// Measures goodput in slices of time. How the slices differ gives the error, whatever its cause:
// uneven tasks, a stalled scheduler or a busy neighbour.
class Gauge {
 public:
  // Gives a better reading with each slice, and starts over after a complete one or a resize.
  std::optional<Reading> measure(const Snapshot& now, bool fills_the_cpu);

 private:
  bool completes_a_slice(const Snapshot& now);

  std::size_t workers_ = 0;
  bool settled_ = false;
  Activity slice_;
  std::vector<Activity> slices_;
  double queued_seconds_ = 0;
  std::size_t peak_busy_ = 0;
};

}  // namespace tidepool::core
