#pragma once

#include <cstddef>

#include "core/time.h"

namespace tidepool::core {

// How often a pool with waiting tasks should be shown to its tuner.
inline constexpr std::chrono::milliseconds kTunerTick{5};

// What a pool did over a stretch of time. Consecutive stretches add up.
struct Activity {
  double seconds = 0;
  double arrived = 0;
  double completed = 0;
  double succeeded = 0;     // With the failures that no size of pool would have prevented.
  double lapses = 0;        // Failures that came straight after a success on their worker.
  double benchings = 0;     // See Ceiling.
  double run_seconds = 0;   // Of the completed tasks, without their set-ups.
  double busy_seconds = 0;  // Worker time spent in tasks, finished or not.
  double cpu_seconds = 0;   // Of the workers and their child processes.
  double setups = 0;        // That ended. A set-up is what a worker does to become useful.
  double setup_seconds = 0;

  void add(const Activity& other, double weight = 1) {
    using A = Activity;
    for (const auto sum :
         {&A::seconds, &A::arrived, &A::completed, &A::succeeded, &A::lapses, &A::benchings,
          &A::run_seconds, &A::busy_seconds, &A::cpu_seconds, &A::setups, &A::setup_seconds}) {
      this->*sum += weight * other.*sum;
    }
  }

  // Makes what it holds count for less than what is added next.
  void fade(double weight) { add(*this, weight - 1); }

  double failed() const { return completed - succeeded; }
  double goodput() const { return ratio(succeeded, seconds); }
  double drain_rate() const { return ratio(completed - arrived, seconds); }
  double mean_busy() const { return ratio(busy_seconds, seconds); }
  double cores_used() const { return ratio(cpu_seconds, seconds); }
  double mean_run() const { return ratio(run_seconds, completed); }
  double mean_setup() const { return ratio(setup_seconds, setups); }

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
  std::size_t setting_up = 0;  // Of the busy ones.
  std::size_t benched = 0;     // Of `workers`; these are neither busy nor idle.
  std::size_t backlog = 0;     // Tasks that could start if only there were a worker.
  bool low_priority = false;
  CpuState cpu;
  Duration cpu_lag{};  // How long processor time can take to show in the activity.
};

}  // namespace tidepool::core
