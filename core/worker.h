#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "core/os/event.h"
#include "core/os/thread.h"
#include "core/task.h"
#include "tidepool/pool_options.h"

namespace tidepool::core {

// Tasks that a worker has taken to run in a row. It claims each in turn without the pool's lock, so
// that if one proves slow the pool can take back those behind it.
struct Batch {
  static constexpr std::size_t kCapacity = 128;

  std::array<Task*, kCapacity> tasks{};
  std::array<Instant, kCapacity + 1> times{};  // Task i runs from times[i] to times[i + 1].
  std::atomic<std::size_t> claimed{0};

  // Guarded by the pool's mutex.
  std::size_t size = 0;      // 0 when the worker has no batch.
  std::size_t settled = 0;   // How many have been counted and handed back.
  bool interrupted = false;  // The last task has been told to stop.
};

// One thread of a WorkerPool.
struct Worker {
  explicit Worker(Priority of_pool) : priority(of_pool) {}

  // The calling thread's, or null.
  static Worker*& current();

  const Priority priority;
  os::Event wake;
  Batch batch;
  std::atomic<double> child_cpu_seconds{0};
  std::atomic<bool> has_run_child{false};
  std::atomic<bool> exited{false};

  // Guarded by the pool's mutex.
  std::stop_source stop;
  bool ran_since_cpu_reading = false;

  // The worker's own: what tasks keep from one run to the next, by key.
  std::vector<std::pair<const void*, std::shared_ptr<void>>> locals;

  // The supervisor's own. The thread is last so that it is joined first.
  double cpu_seconds_read = 0;
  std::unique_ptr<os::Thread> thread;
};

}  // namespace tidepool::core
