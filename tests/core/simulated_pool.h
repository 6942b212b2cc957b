#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "core/stats/pool_recorder.h"
#include "core/tuner/cpu_meter.h"
#include "core/tuner/tuner.h"

// A model of a pool and its machine, on a fake clock, under the real tuner. Times are in seconds.
namespace tidepool::core::simulation {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// Gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 4294967296.0; }
  double exponential(double mean);

 private:
  std::mt19937 engine_;
};

// A task computes, and then blocks.
struct Work {
  double cpu = 0;
  double blocked = 0;
  bool downstream = false;  // It must hold one of the downstream's slots while it blocks.
};

struct Load {
  std::function<Work(Random&)> work;
  std::size_t clients = 0;  // Each sends its next task when its last one ends.
  double rate = 0;          // Arrivals at random, whatever the pool does.
  std::size_t burst = 0;    // This many arrive together every `burst_period`.
  double burst_period = kNever;
  std::size_t slots = 1;           // Of the downstream. With none, it is frozen.
  double gives_up_after = kNever;  // A task fails when it has waited this long for a slot.
};

struct Machine {
  double cores = 2;
  double quota = kNever;
  double neighbours = 0;  // Threads of other programs that always want a core.
  double cpu_time_step = 0;
};

// What happened over a stretch of time.
struct Report {
  double throughput = 0;  // Successes per second.
  double mean_workers = 0;
  std::size_t peak_workers = 0;
  std::size_t fewest_workers = 0;
  std::size_t resizes = 0;
  double wait_p99 = 0;
};

class SimulatedPool {
 public:
  SimulatedPool(const Machine& machine, unsigned seed, const PoolOptions& options = {});

  // Tasks of the old load that have arrived are still run.
  void set_load(const Load& load);
  void submit(const Work& work);
  Report run(double seconds);

  std::size_t workers() const { return workers_; }
  std::size_t backlog() const { return queue_.size(); }

  // Every resize so far, for a failing test to show.
  const std::string& story() const { return story_; }

 private:
  struct Task {
    Work work;
    bool has_client = false;
    double arrived = 0, started = 0, asked_for_slot = 0;
  };

  Instant instant() const { return Instant() + from_seconds(now_); }
  double share_of_a_core() const;
  double as_read(double cpu_seconds) const;

  void step(double until);
  void pass_time(double until);
  void arrive(const Work& work, bool has_client);
  void start_what_can_start();
  void block(Task task);
  void finish(const Task& task, Outcome outcome);
  void tick();

  const Machine machine_;
  const PoolOptions options_;
  Random random_;
  Load load_;
  double now_ = 0;
  double next_arrival_ = kNever, next_burst_ = kNever, next_tick_ = 0;
  std::size_t clients_ = 0;

  std::size_t workers_;
  std::deque<Task> queue_;
  double progress_ = 0;                    // Processor time that a thread that always ran has had.
  std::multimap<double, Task> computing_;  // By the progress at which each ends.
  std::deque<Task> waiting_for_slot_;
  std::multimap<double, Task> blocked_;  // By the time at which each ends.
  std::size_t slots_in_use_ = 0;

  double own_cpu_ = 0, own_cpu_read_ = 0, idle_cpu_ = 0, next_metering_ = 0;
  CpuMeter meter_;
  CpuState cpu_;
  PoolRecorder recorder_{Instant()};
  Tuner tuner_;
  Report report_;
  std::string story_;
};

}  // namespace tidepool::core::simulation
