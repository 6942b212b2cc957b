#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "core/pool/errands.h"
#include "core/pool/worker_pool.h"
#include "core/tuner/cpu_meter.h"

namespace tidepool::core {

// The one thread that supervises a set of pools. It visits only those that have something to do,
// and sleeps while they are all at rest.
class Supervisor {
 public:
  Supervisor();

  // Destroys the pools, so nobody else may still hold one.
  ~Supervisor();

  // If a retired pool of that name is still at work, it is taken back as it is, so that one name
  // never has two sets of workers.
  std::shared_ptr<WorkerPool> add_pool(std::string name, const PoolOptions& options,
                                       PoolEnvironment environment = {});

  // The pool works on until everyone else has let go of it, and is then destroyed.
  void retire(const std::shared_ptr<WorkerPool>& pool);

  // Retired ones too.
  std::vector<std::shared_ptr<WorkerPool>> pools() const;

  Errands& errands() { return *errands_; }

  // Whether the caller is the thread of a supervisor.
  static bool is_this_thread();

 private:
  struct Entry {
    enum class State { in_use, retired, shut_down };

    std::shared_ptr<WorkerPool> pool;
    State state = State::in_use;
    Instant next_visit = Instant::max();  // The thread's own.
  };

  void run();
  Instant visit_pools(Instant now);
  void measure_cpu(Instant now);
  bool wind_down_retired_pools();

  os::Event attention_;
  std::atomic<bool> stopping_{false};
  std::optional<Errands> errands_{std::in_place, attention_};

  mutable os::Mutex mutex_;
  std::list<Entry> entries_ TIDEPOOL_GUARDED_BY(mutex_);  // Only the thread removes them.

  // The thread's own.
  CpuMeter meter_;
  CpuState cpu_;
  double cpu_seconds_of_children_ = 0;
  Instant next_cpu_reading_;
  Instant next_core_count_;

  std::optional<os::Thread> thread_;
};

}  // namespace tidepool::core
