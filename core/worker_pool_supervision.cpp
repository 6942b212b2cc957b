#include <algorithm>
#include <exception>

#include "core/os/cpu.h"
#include "core/worker_pool.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSlowBatch = 1ms;
constexpr Duration kRelaxedTick = 50ms;
constexpr Duration kChildCpuLag = 30ms;

}  // namespace

std::optional<Duration> WorkerPool::supervise(const CpuState& cpu) {
  const double cpu_seconds = read_cpu(environment_.now());

  Deferred deferred;
  os::Lock lock(mutex_);
  const Instant now = environment_.now();
  enforce_deadlines(now, deferred);
  const std::size_t idle = live_ - recorder_.busy();
  const std::size_t runnable = queue_.runnable();
  // An idle worker is about to take one task, or clear many tiny ones.
  const auto each = static_cast<std::size_t>(to_seconds(kSlowBatch) / typical_run_seconds_);
  const std::size_t spoken_for = std::min(idle * std::max<std::size_t>(each, 1), runnable);
  Snapshot snapshot = recorder_.tick(now, cpu_seconds, live_, queue_.size());
  snapshot.workers = limit_;
  snapshot.min_workers = options_.min_workers;
  snapshot.max_workers = options_.max_workers;
  // While threads cannot be created, a higher limit would not help.
  snapshot.backlog = live_ < limit_ ? 0 : runnable - spoken_for;
  snapshot.low_priority = options_.priority == Priority::low;
  snapshot.cpu = cpu;
  snapshot.cpu_lag = cpu_lag_;
  wake_if_needed(now, deferred);
  finish(lock, deferred);

  tune(snapshot);
  join_exited_workers();
  start_workers();
  return next_supervision(snapshot.activity);
}

void WorkerPool::enforce_deadlines(Instant now, Deferred& deferred) {
  for (const auto& worker : workers_) {
    const Batch& batch = worker->batch;
    if (batch.size == 0 || now - batch.times[0] < kSlowBatch) continue;
    if (batch.size - batch.settled > 1) {
      break_up_batch(*worker, deferred);
      typical_run_seconds_ = std::max(typical_run_seconds_, to_seconds(kSlowBatch));
    }
    if (!batch.interrupted && now - batch.times[batch.size - 1] >= options_.max_run) {
      interrupt(*worker, Interruption::ran_too_long, deferred);
      overruns_.warn(
          "pool {}: a task has run for max_run_ms ({}) and was told to stop; its worker is held "
          "until it returns",
          name_, options_.max_run.count());
    }
  }
  const std::size_t first = deferred.finished.size();
  queue_.remove_expired(now - options_.max_wait, deferred.finished);
  hand_back_unrun(first, Outcome::timeout, deferred);
}

// The processor time used since the last reading. Each thread costs a system call, so a large pool
// is read less often.
double WorkerPool::read_cpu(Instant now) {
  if (now < next_cpu_reading_) return 0;
  std::vector<Worker*> active;
  {
    const os::Lock lock(mutex_);
    for (const auto& worker : workers_) {
      if (std::exchange(worker->ran_since_cpu_reading, worker->batch.size > 0)) {
        active.push_back(worker.get());
      }
    }
  }
  const auto steps = static_cast<int>(1 + active.size() / 32);
  cpu_lag_ = std::min(os::cpu_time_step() * steps, kRelaxedTick);
  next_cpu_reading_ = now + cpu_lag_;

  double used = 0;
  for (Worker* worker : active) {
    const double total = std::max(worker->thread->cpu_seconds(), worker->cpu_seconds_read);
    const double children = worker->child_cpu_seconds.exchange(0);
    used += total - std::exchange(worker->cpu_seconds_read, total) + children;
    child_cpu_seconds_ += children;
    if (worker->has_run_child) cpu_lag_ = std::max(cpu_lag_, kChildCpuLag);
  }
  return used;
}

void WorkerPool::tune(const Snapshot& snapshot) {
  const auto decision = tuner_.decide(snapshot);
  if (!decision) return;

  Deferred deferred;
  os::Lock lock(mutex_);
  const bool outdated = stopping_ || decision->workers < options_.min_workers ||
                        decision->workers > options_.max_workers;
  if (outdated) return;
  recorder_.resized({snapshot.time, limit_, *decision});
  set_limit(decision->workers, deferred);
  finish(lock, deferred);

  const ReasonText& reason = text_of(decision->reason);
  log::info("pool {}: {} -> {} workers ({}): {}; {} waiting, {} busy, {:.1f} of {:.1f} cores spare",
            name_, snapshot.workers, decision->workers, reason.name, reason.explanation,
            snapshot.backlog, snapshot.busy, snapshot.cpu.spare, snapshot.cpu.cores);
}

void WorkerPool::start_workers() {
  os::Lock lock(mutex_);
  while (live_ < limit_) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(options_.priority));
    ++live_;
    lock.unlock();
    try {
      worker.thread = environment_.start_thread([this, &worker] { work(worker); });
    } catch (const std::exception& error) {
      Deferred deferred;
      lock.lock();
      workers_.pop_back();
      --live_;
      wake_if_needed(environment_.now(), deferred);  // A submitter may have counted on it.
      finish(lock, deferred);
      start_failures_.warn("pool {}: {}; going on with fewer workers", name_, error.what());
      return;
    }
    lock.lock();
  }
}

void WorkerPool::join_exited_workers() {
  std::vector<std::unique_ptr<Worker>> exited;  // Joined as this returns, without the mutex.
  const os::Lock lock(mutex_);
  for (auto& worker : workers_) {
    if (worker->exited) exited.push_back(std::move(worker));
  }
  if (!exited.empty()) std::erase(workers_, nullptr);
}

std::optional<Duration> WorkerPool::next_supervision(const Activity& activity) {
  const os::Lock lock(mutex_);
  const bool batching = std::ranges::any_of(
      workers_, [](const auto& worker) { return worker->batch.size > worker->batch.settled + 1; });
  watched_closely_ = activity.arrived > 0 || queue_.size() > 0 || batching;
  if (watched_closely_) return kTunerTick;
  const bool at_rest = recorder_.busy() == 0 && live_ == limit_ && limit_ <= options_.min_workers &&
                       !recorder_.has_unrecorded_activity();
  return at_rest ? std::nullopt : std::optional(kRelaxedTick);
}

}  // namespace tidepool::core
