#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "core/time.h"

namespace tidepool::core {

// What a pool did over a stretch of time. Consecutive stretches add up.
struct Activity {
  double seconds = 0;
  double arrived = 0;
  double completed = 0;
  double succeeded = 0;
  double run_seconds = 0;  // Summed over the completed tasks, as are their squares.
  double run_squares = 0;
  double shortest_run = std::numeric_limits<double>::infinity();
  double busy_seconds = 0;  // Worker time spent in tasks, finished or not.
  double cpu_seconds = 0;   // Of the workers and their child processes.

  void add_completion(double run, bool success) {
    ++completed;
    succeeded += success ? 1 : 0;
    run_seconds += run;
    run_squares += run * run;
    shortest_run = std::min(shortest_run, run);
  }

  Activity& operator+=(const Activity& later) {
    seconds += later.seconds;
    arrived += later.arrived;
    completed += later.completed;
    succeeded += later.succeeded;
    run_seconds += later.run_seconds;
    run_squares += later.run_squares;
    shortest_run = std::min(shortest_run, later.shortest_run);
    busy_seconds += later.busy_seconds;
    cpu_seconds += later.cpu_seconds;
    return *this;
  }

  double arrival_rate() const { return ratio(arrived, seconds); }
  double mean_busy() const { return ratio(busy_seconds, seconds); }
  double cores_used() const { return ratio(cpu_seconds, seconds); }
  double cpu_per_task() const { return ratio(cpu_seconds, completed); }
  double mean_run() const { return ratio(run_seconds, completed); }

  // Run time by Little's law. Unlike the mean, it counts tasks that have yet to finish.
  double residence() const { return ratio(busy_seconds, completed); }

  // The variance of run times over the square of their mean.
  double variability() const {
    return std::max(ratio(run_squares * completed, run_seconds * run_seconds) - 1, 0.0);
  }

 private:
  static double ratio(double amount, double per) { return per > 0 ? amount / per : 0; }
};

struct CpuState {
  double cores = 1;  // That the process may use: affinity and quota.
  double spare = 1;  // Of those, how many nobody used in the last tenth of a second.
};

// All that the tuner knows of a pool at one tick.
struct Snapshot {
  Instant time;
  Activity activity;  // Since the previous snapshot.
  std::size_t workers = 0;
  std::size_t min_workers = 0;
  std::size_t max_workers = 0;
  std::size_t busy = 0;  // Above `workers` while retiring ones finish their tasks.
  std::size_t peak_busy = 0;
  std::size_t backlog = 0;  // Tasks that could start if only there were a worker.
  bool low_priority = false;
  CpuState cpu;
  Duration cpu_lag{};  // How long processor time can take to show in the activity.
};

}  // namespace tidepool::core
