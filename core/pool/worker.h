#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "core/os/event.h"
#include "core/os/thread.h"
#include "core/pool/batch.h"
#include "core/tuner/streak.h"
#include "tidepool/pool_options.h"

namespace tidepool::core {

// One thread of a WorkerPool.
struct Worker {
  explicit Worker(Priority of_pool) : priority(of_pool) {}

  // The calling thread's, or null.
  static Worker*& current();

  const Priority priority;
  os::Event wake;
  std::atomic<Instant> woken_at{};  // When it was last woken for a request.
  std::atomic<double> child_cpu_seconds{0};
  std::atomic<bool> has_run_child{false};
  std::atomic<int> setting_up{0};  // How many this_worker::SettingUp scopes are open.
  std::atomic<double> unreported_setup_seconds{0};
  std::atomic<bool> exited{false};

  // Guarded by the pool's mutex.
  Batch batch;
  Streak streak;
  bool ran_since_cpu_reading = false;
  bool dismissed = false;

  // The worker's own. The locals are what handlers keep from one request to the next, by key.
  std::vector<std::pair<const void*, std::shared_ptr<void>>> locals;
  Setup setup;  // In the running batch.

  // The supervisor's own. The thread is last so that it is joined first.
  double cpu_seconds_read = 0;
  std::unique_ptr<os::Thread> thread;
};

}  // namespace tidepool::core
