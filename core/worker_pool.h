#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/log.h"
#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/pool_recorder.h"
#include "core/task.h"
#include "core/task_queue.h"
#include "core/tuner/tuner.h"
#include "core/worker.h"

namespace tidepool::core {

// What a pool needs from the system. Tests replace these.
struct PoolEnvironment {
  std::function<Instant()> now = [] { return Clock::now(); };
  std::function<std::unique_ptr<os::Thread>(std::function<void()>)> start_thread =
      [](std::function<void()> body) { return std::make_unique<os::Thread>(std::move(body)); };
};

// A bounded queue and the threads that run it. Whatever depends on time happens in supervise(),
// which one thread must keep calling; any thread may call the rest.
//
// worker_pool.cpp has the submitters' side, worker_pool_workers.cpp the workers' and
// worker_pool_supervision.cpp the supervisor's.
class WorkerPool {
 public:
  // Sets `attention` when supervise() is needed sooner than it last asked. Throws if it cannot
  // start even one worker.
  WorkerPool(std::string name, const PoolOptions& options, TaskSink& sink, os::Event& attention,
             PoolEnvironment environment = {});

  // Shuts down, and waits for the running tasks to return.
  ~WorkerPool();

  const std::string& name() const { return name_; }

  // Never blocks. Tasks that it refuses go to the sink before it returns.
  void submit(Tasks tasks);

  // Hands back a client's tasks that have not started. cancel() also interrupts those that have.
  void withdraw(std::uint64_t client);
  void cancel(std::uint64_t client);

  // Refuses what is queued and all that follows, and interrupts what is running.
  void shut_down();

  void configure(const PoolOptions& options);
  PoolStats stats() const;
  std::size_t busy() const;

  // Expires, interrupts, tunes, and starts and joins threads. Returns how soon to call it again, or
  // nothing if it may wait for `attention`.
  std::optional<Duration> supervise(const CpuState& cpu);

  // Of all its child processes so far. For the supervising thread.
  double child_cpu_seconds() const { return child_cpu_seconds_; }

 private:
  // What must not be done under the mutex, gathered while holding it.
  struct Deferred {
    std::vector<Task*> finished;
    std::vector<std::stop_source> stops;
    std::vector<os::Event*> wakes;
  };

  // The submitters' side. Those that take a Deferred need the mutex held.
  void admit(Task* task, Deferred& deferred);
  void remove_client(std::uint64_t client, bool interrupt_running);
  void hand_back_unrun(std::size_t first, Outcome outcome, Deferred& deferred);
  void break_up_batch(Worker& worker, Deferred& deferred);
  void interrupt(Worker& worker, Interruption why, Deferred& deferred);
  void wake_if_needed(Instant now, Deferred& deferred);
  void set_limit(std::size_t limit, Deferred& deferred);
  void finish(os::Lock& lock, Deferred& deferred);

  // The workers' side.
  void work(Worker& worker);
  bool take_batch(Worker& worker, Instant now);
  Instant run_batch(Worker& worker, std::size_t size, const std::stop_token& stop);
  void settle(Worker& worker, std::size_t end, Deferred& deferred);
  bool look_for_work() const;
  bool should_retire(const Worker& worker) const;

  // The supervisor's side.
  void enforce_deadlines(Instant now, Deferred& deferred);
  double read_cpu(Instant now);
  void tune(const Snapshot& snapshot);
  void start_workers();
  void join_exited_workers();
  std::optional<Duration> next_supervision(const Activity& activity);

  const std::string name_;
  const PoolEnvironment environment_;
  TaskSink& sink_;
  os::Event& attention_;

  // Whether the queue has runnable tasks, for workers that look without the mutex.
  alignas(64) std::atomic<bool> has_work_{false};

  alignas(64) mutable os::Mutex mutex_;
  PoolOptions options_;
  TaskQueue queue_;
  PoolRecorder recorder_;
  std::vector<std::unique_ptr<Worker>> workers_;  // Only the supervisor changes it.
  std::vector<Worker*> parked_;                   // A stack: the warmest is last.
  std::size_t limit_ = 0;
  std::size_t live_ = 0;  // Workers that are not retiring: busy, parked or looking.
  double typical_run_seconds_ = 1;
  Instant last_batch_start_;
  bool watched_closely_ = false;  // The supervisor's next visit is within a tick.
  bool stopping_ = false;

  // The supervisor's own.
  Tuner tuner_;
  Instant next_cpu_reading_;
  Duration cpu_lag_{};
  double child_cpu_seconds_ = 0;
  log::Throttle start_failures_, overruns_;
};

}  // namespace tidepool::core
