#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "core/tuner/cpu_meter.h"
#include "core/tuner/streak.h"
#include "core/tuner/tuner.h"
#include "tidepool/pool_options.h"

// A model of a pool, its machine and what its tasks call, on a fake clock, under the real tuner.
// Times are in seconds.
namespace tidepool::core::simulation {

inline constexpr double kWindowsClockStep = 0.015625;
inline constexpr double kNever = std::numeric_limits<double>::infinity();
inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// Gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  double uniform();
  double normal();
  double exponential(double mean);
  double log_normal(double mean, double sigma);

 private:
  std::uint64_t state_;
};

// A task computes, has another process compute, and then blocks.
struct Work {
  double cpu = 0;
  double blocked = 0;
  bool downstream = false;  // It blocks in the downstream, and not by itself.
  double foreign_cpu = 0;
  bool bad_input = false;  // It fails at its end.
};

struct Downstream {
  std::size_t slots = kUnlimited;  // Calls served at once; the rest wait. With none, it is frozen.
  bool unfair = false;             // The latest to ask is served first.
  double gives_up_after = kNever;  // A call fails when it has waited this long for a slot.
  double best_callers = kNever;    // Calls slow with the square of the callers over this.
  std::size_t most_callers = kUnlimited;      // A call beyond these fails at once.
  std::size_t most_connections = kUnlimited;  // A worker's set-up beyond these fails at its end.
};

struct Load {
  std::function<Work(Random&)> work;
  std::size_t clients = 0;  // Each sends its next task when its last one ends.
  double think = 0;         // Or about this long afterwards.
  double rate = 0;          // Arrivals at random, whatever the pool does.
  std::size_t burst = 0;    // This many arrive together every `burst_period`.
  double burst_period = kNever;
  Work setup{};  // What a worker must do before its first task.
  Downstream downstream{};
};

struct Machine {
  double cores = 2;
  double quota = kNever;
  double neighbours = 0;  // Threads of other programs that always want a core.
  double switching = 0;   // Speed falls with this power of the threads for each core.
  double clock_step = 0;  // Of the timers and the CPU clock.
  double drift = 0;       // The spread of its speed, which wanders over a second or so.
  double stall = 0;       // Twice a second, nothing runs for about this long.
};

// What happened over a stretch of time.
struct Report {
  double goodput = 0;  // Successes per second.
  double refused = 0;  // The share of tasks that the downstream failed.
  double mean_workers = 0;
  std::size_t peak_workers = 0;
  std::size_t fewest_workers = 0;
  std::size_t resizes = 0;
  std::size_t turns = 0;  // Changes of direction, after the load's first 2 s.
  std::size_t setups = 0;
  std::size_t ceiling_cuts = 0;
  double wait_p99 = 0;
  double p50 = 0, p99 = 0;  // From arrival to the end, or to now.
};

class SimulatedPool {
 public:
  SimulatedPool(const Machine& machine, unsigned seed, const PoolOptions& options = {});

  // Tasks of the old load that have arrived are still run.
  void set_load(const Load& load);
  void submit(const Work& work) { arrive(work, false, now_); }
  Report run(double seconds);
  Report run(const Load& load, double seconds) {
    set_load(load);
    return run(seconds);
  }

  std::size_t workers() const { return target_; }
  std::size_t backlog() const { return queue_.size(); }

  // Every resize so far, for a failing test to show.
  const std::string& story() const { return story_; }

 private:
  enum class Stage { own_cpu, foreign_cpu, blocked };

  struct Worker {
    bool connected = false;  // It is set up.
    Streak streak;
  };

  struct Task {
    Work work;
    bool has_client = false;
    double arrived = 0, started = 0, asked_for_slot = 0;
    double setup_seconds = 0;
    Worker worker{};
    bool setting_up = false;
    Stage stage = Stage::own_cpu;
  };

  Instant instant() const { return Instant() + from_seconds(now_); }
  const Work& work_of(const Task& task) const { return task.setting_up ? load_.setup : task.work; }
  double share_of_a_core() const;
  double speed() const;
  double timer(double seconds) const;

  void step(double until);
  void pass_time(double until);
  void change_weather();
  void arrive(const Work& work, bool has_client, double when);
  void start_what_can_start();
  void compute(Task task, Stage stage);
  void advance(Task task);
  void call(Task task);
  void end_setup(Task task);
  void finish(Task task, bool refused);
  void release(const Worker& worker);
  void retire_one(std::deque<Worker>& from);
  std::size_t live() const { return idle_.size() + benched_.size() + seen_.busy; }
  void tick();
  void resize(const Decision& decision);

  const Machine machine_;
  const PoolOptions options_;
  Random random_, weather_;
  Load load_;
  double now_ = 0, load_began_ = 0;
  double next_arrival_ = kNever, next_burst_ = kNever, next_tick_ = 0, next_weather_ = 0;
  double log_speed_ = 0;
  std::size_t clients_ = 0;
  std::multimap<double, Work> thinking_;  // By the time at which each is sent.

  std::size_t target_;
  std::deque<Worker> idle_;  // The last is the next to work.
  std::deque<Worker> benched_;
  std::size_t patience_ = 0;
  std::deque<Task> queue_;
  double progress_ = 0;                    // Work done by a thread that always ran.
  std::multimap<double, Task> computing_;  // By the progress at which each ends.
  std::size_t computing_here_ = 0;         // Those that are the pool's own threads.
  std::deque<Task> waiting_for_slot_;
  std::multimap<double, Task> blocked_;  // By the time at which each ends.
  std::size_t slots_in_use_ = 0, connections_ = 0;

  double own_cpu_ = 0, own_cpu_read_ = 0, idle_cpu_ = 0, next_metering_ = 0;
  CpuMeter meter_;
  Snapshot seen_;  // What the tuner is to be shown next.
  Tuner tuner_;
  bool watched_closely_ = false;
  bool grew_last_ = true;

  Report report_;
  std::vector<double> waits_, latencies_;
  std::string story_;
};

}  // namespace tidepool::core::simulation
