#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "core/tuner/cpu_meter.h"
#include "core/worker_pool.h"

namespace tidepool::core {

// The one thread that supervises a set of pools. It sleeps while they are all at rest.
class Supervisor {
 public:
  Supervisor();

  // Destroys the pools, so nobody else may still hold one.
  ~Supervisor();

  // The sink must outlive the supervisor.
  std::shared_ptr<WorkerPool> add_pool(std::string name, const PoolOptions& options, TaskSink& sink,
                                       PoolEnvironment environment = {});

  // The pool works on until everyone else has let go of it, and is then destroyed.
  void retire(const std::shared_ptr<WorkerPool>& pool);

  // Retired ones too.
  std::vector<std::shared_ptr<WorkerPool>> pools() const;

 private:
  void run();
  std::optional<Duration> supervise_all();
  void measure_cpu();
  bool destroy_unused_pools();

  os::Event attention_;
  std::atomic<bool> stopping_{false};

  mutable os::Mutex mutex_;
  std::vector<std::shared_ptr<WorkerPool>> pools_;
  std::vector<const WorkerPool*> retired_;

  // The thread's own.
  CpuMeter meter_;
  CpuState cpu_;
  double cpu_seconds_of_children_ = 0;
  Instant next_cpu_reading_;
  Instant next_core_count_;

  std::optional<os::Thread> thread_;
};

}  // namespace tidepool::core
