#pragma once

#include <cstddef>
#include <cstdint>

#include "core/stats/pool_stats.h"
#include "core/tuner/snapshot.h"

namespace tidepool::core {

// A pool's counters: running totals for reports, and the activity between ticks for its tuner. Not
// thread-safe.
class PoolRecorder {
 public:
  explicit PoolRecorder(Instant now) : tick_start_(now), busy_since_(now), second_start_(now) {}

  std::size_t busy() const { return busy_; }

  void arrived(std::size_t count, std::size_t queued);
  void set_busy(std::size_t busy, Instant now);
  void resized(const Resize& resize);
  void set_minimum(std::size_t workers, Instant now);

  // They will arrive again.
  void postponed(std::size_t count);

  void ended(Outcome outcome, std::size_t count) {
    totals_.outcomes[static_cast<std::size_t>(outcome)] += count;
  }

  // Of requests that ran. Those that ran in a row are timed together, and each is given the mean.
  void waited(Duration wait, std::size_t count) { totals_.wait.add(wait, count); }
  void ran(Duration together, std::size_t count, std::size_t succeeded);

  // For what only a worker can tell the tuner.
  Activity& activity() { return tick_; }

  // The timeline wants the ages once a second, just before the tick that ends it.
  bool wants_oldest(Instant now) const { return now - second_start_ >= std::chrono::seconds(1); }
  void set_oldest(Oldest oldest) { point_.oldest = oldest; }

  // Ends a tick. The snapshot has its time, activity and busy counts filled in.
  Snapshot tick(Instant now, double cpu_seconds, std::size_t workers, std::size_t queued);

  // Whether the timeline has yet to show something that happened.
  bool has_unrecorded_activity() const {
    return second_.arrived + second_.busy_seconds > 0 || totals_.refused() > refused_before_;
  }

  // Without the name, options, workers, queue length and ages, which are the pool's to fill in.
  PoolStats stats() const;

 private:
  struct Marks {
    Histogram wait, run;
  };

  void close_second(Instant now, std::size_t workers);

  PoolStats totals_;
  std::size_t busy_ = 0;

  Instant tick_start_;
  Instant busy_since_;
  Activity tick_;
  std::size_t tick_peak_busy_ = 0;

  Instant second_start_;
  Activity second_;
  TimelinePoint point_;
  Marks at_second_start_;
  std::uint64_t failed_before_ = 0, refused_before_ = 0;  // This second.

  // The recent histograms are the totals less the older of these.
  Marks older_, newer_;
  int active_seconds_ = 0;
};

}  // namespace tidepool::core
