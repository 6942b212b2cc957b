#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/stats/histogram.h"
#include "core/stats/outcome.h"
#include "core/time.h"
#include "core/tuner/decision.h"
#include "tidepool/pool_options.h"

namespace tidepool::core {

// The ages of a pool's oldest requests. Each is zero if there is none.
struct Oldest {
  Duration waiting{};  // Without stored runs, whose callers are not waiting.
  Duration running{};
  Duration waiting_for_worker{};  // As `waiting`, but without the requests behind a full gate.
};

// One second of a pool's life.
struct TimelinePoint {
  Instant time;  // The end of that second.
  std::size_t workers = 0;
  std::size_t peak_busy = 0;
  std::size_t peak_queued = 0;
  double completed_per_second = 0;
  double wait_p99_seconds = 0;
  double run_p99_seconds = 0;
  double failed_per_second = 0;  // Of the completed.
  double refused_per_second = 0;
  Oldest oldest;
};

struct Resize {
  Instant time;
  std::size_t from = 0;
  Decision decision{};
  std::chrono::system_clock::time_point wall_time;
};

// From when a min_workers setting was in force.
struct Minimum {
  Instant time;
  std::size_t workers = 0;
};

// A pool at one moment. Counts run from its creation.
struct PoolStats {
  std::string name;
  PoolOptions options;
  std::size_t workers = 0;
  std::size_t busy = 0;
  std::size_t queued = 0;
  std::size_t queued_for_gate = 0;  // Of those, how many could not start even with a free worker.
  Oldest oldest;
  std::array<std::uint64_t, kOutcomeNames.size()> outcomes{};  // By Outcome.
  std::array<std::uint64_t, kReasons.size()> decisions{};      // By Reason.
  Histogram wait, run;
  Histogram recent_wait, recent_run;  // The last 30 to 60 seconds in which it had work.
  double cpu_seconds = 0;
  double peak_arrivals_per_second = 0;

  // The last five minutes, oldest first. Seconds spent idle at the minimum size have no point.
  std::vector<TimelinePoint> timeline;
  std::vector<Minimum> minimums;  // Oldest first, and enough to cover those five minutes.
  std::vector<Resize> resizes;    // The latest 20, oldest first.

  std::uint64_t count(Outcome outcome) const { return outcomes[static_cast<std::size_t>(outcome)]; }
  std::uint64_t failed() const { return count(Outcome::failed) + count(Outcome::interrupted); }
  std::uint64_t completed() const { return count(Outcome::ok) + failed(); }
  std::uint64_t refused() const {
    return count(Outcome::busy) + count(Outcome::timeout) + count(Outcome::unavailable);
  }
};

}  // namespace tidepool::core
