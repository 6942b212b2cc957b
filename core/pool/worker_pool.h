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
#include "core/pool/cpu_reader.h"
#include "core/pool/dispatcher.h"
#include "core/pool/errands.h"
#include "core/pool/roster.h"
#include "core/thread_owner.h"
#include "core/tuner/tuner.h"

namespace tidepool::core {

// What a pool needs from the system. Tests replace these.
struct PoolEnvironment {
  std::function<Instant()> now = [] { return Clock::now(); };
  std::function<std::unique_ptr<os::Thread>(std::function<void()>)> start_thread =
      [](const std::function<void()>& body) { return std::make_unique<os::Thread>(body); };
};

// A Dispatcher and a Roster under one mutex, and the threads that act on them. Whatever depends on
// time happens in supervise(), which one thread must keep calling; any thread may call the rest.
class WorkerPool final : public Executor {
 public:
  // Sets `attention` when it begins to need supervision. Throws if it cannot start even one worker.
  WorkerPool(std::string name, const PoolOptions& options, Errands& errands, os::Event& attention,
             PoolEnvironment environment = {});

  // Shuts down, and waits for the running requests to return.
  ~WorkerPool() override;

  const std::string& name() const { return name_; }

  void submit(Slice slice) override;
  void cancel(std::uint64_t client) override;
  void take_back(Slice request, Fate fate) override;
  void count_unrun(Outcome outcome, std::size_t requests) override;

  // Refuses what is queued and all that follows, and interrupts what is running.
  void shut_down();

  void configure(const PoolOptions& options);
  PoolStats stats() const;
  std::size_t busy() const;
  bool has_threads() const;

  // Expires, interrupts, tunes, and starts and joins threads. Returns how soon to call it again, or
  // nothing if that may wait until it needs supervision.
  std::optional<Duration> supervise(const CpuState& cpu);

  // Whether it has asked for a visit since the last one.
  bool needs_supervision() const { return needs_supervision_; }

  // Of all its child processes so far. For the supervising thread.
  double child_cpu_seconds() const { return cpu_reader_.child_seconds(); }

 private:
  // What must not be done under the mutex, gathered while holding it.
  struct Deferred {
    Dispatcher::Results results;
    std::vector<std::stop_source> stops;
    Roster::Wakes wakes;
    bool call_supervisor = false;
  };

  void carry_out(Deferred& deferred) TIDEPOOL_EXCLUDES(mutex_);
  void wake_if_needed(Instant now, Deferred& deferred) TIDEPOOL_REQUIRES(mutex_);
  void stop_requests(Instant now, Deferred& deferred) TIDEPOOL_REQUIRES(mutex_);
  std::size_t idle_workers() const TIDEPOOL_REQUIRES(mutex_);
  Oldest oldest(Instant now) const TIDEPOOL_REQUIRES(mutex_);

  // On a worker.
  void work(Worker& worker);
  bool end_batch(Worker& worker, Instant now, Deferred& deferred) TIDEPOOL_REQUIRES(mutex_);

  // On the supervising thread.
  double read_cpu();
  void enforce_deadlines(Instant now, Deferred& deferred) TIDEPOOL_REQUIRES(mutex_);
  Snapshot take_snapshot(Instant now, double cpu_seconds) TIDEPOOL_REQUIRES(mutex_);
  void tune(const Snapshot& snapshot);
  void start_workers();
  std::optional<Duration> next_supervision(const Activity& activity);

  const std::string name_;
  const PoolEnvironment environment_;
  Errands& errands_;
  os::Event& attention_;
  std::atomic<bool> needs_supervision_{true};

  // Whether the queue has runnable requests, for workers that look without the mutex.
  alignas(64) std::atomic<bool> has_work_{false};

  alignas(64) mutable os::Mutex mutex_;
  PoolOptions options_ TIDEPOOL_GUARDED_BY(mutex_);
  PoolRecorder recorder_ TIDEPOOL_GUARDED_BY(mutex_);
  Dispatcher dispatcher_ TIDEPOOL_GUARDED_BY(mutex_){recorder_};
  Roster roster_ TIDEPOOL_GUARDED_BY(mutex_);
  std::size_t patience_ TIDEPOOL_GUARDED_BY(mutex_) =
      kNoLimit;                                               // The tuner's, as of its last tick.
  bool watched_closely_ TIDEPOOL_GUARDED_BY(mutex_) = false;  // A visit is due within a tick.
  bool stopping_ TIDEPOOL_GUARDED_BY(mutex_) = false;

  // The supervising thread's own.
  ThreadOwner supervising_thread_;
  Tuner tuner_;
  CpuReader cpu_reader_;
  log::Throttle start_failures_, overruns_;
};

}  // namespace tidepool::core
