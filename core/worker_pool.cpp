#include "core/worker_pool.h"

#include <algorithm>
#include <stdexcept>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// About what it costs to wake a thread. Less queued work than this is left to a worker that is
// about to come back for more.
constexpr Duration kWorthAWake = 100us;

}  // namespace

WorkerPool::WorkerPool(std::string name, const PoolOptions& options, TaskSink& sink,
                       os::Event& attention, PoolEnvironment environment)
    : name_(std::move(name)),
      environment_(std::move(environment)),
      sink_(sink),
      attention_(attention),
      options_(options),
      recorder_(environment_.now()),
      limit_(options.min_workers) {
  start_workers();
  if (workers_.empty()) throw std::runtime_error("pool " + name_ + " cannot create any thread");
}

WorkerPool::~WorkerPool() {
  shut_down();
  for (const auto& worker : workers_) worker->thread.reset();
}

void WorkerPool::submit(Tasks tasks) {
  const Instant now = environment_.now();
  Deferred deferred;
  os::Lock lock(mutex_);
  for (Task* task : tasks) {
    task->enqueued = now;
    admit(task, deferred);
  }
  const std::size_t idle = live_ - recorder_.busy();
  recorder_.arrived(tasks.size(), queue_.size() - std::min(idle, queue_.size()));
  wake_if_needed(now, deferred);
  if (!std::exchange(watched_closely_, true)) deferred.wakes.push_back(&attention_);
  finish(lock, deferred);
}

void WorkerPool::admit(Task* task, Deferred& deferred) {
  // Tasks that an idle worker is about to take do not count as waiting.
  if (!stopping_ && queue_.size() < options_.max_queue + (live_ - recorder_.busy())) {
    return queue_.push(task);
  }
  Task* refused = stopping_ ? nullptr : queue_.evict_for(*task);
  if (refused) {
    queue_.push(task);
  } else {
    refused = task;
  }
  deferred.finished.push_back(refused);
  const Outcome no_room = refused->patient ? Outcome::withdrawn : Outcome::busy;
  hand_back_unrun(deferred.finished.size() - 1, stopping_ ? Outcome::unavailable : no_room,
                  deferred);
}

void WorkerPool::withdraw(std::uint64_t client) { remove_client(client, false); }

void WorkerPool::cancel(std::uint64_t client) { remove_client(client, true); }

void WorkerPool::remove_client(std::uint64_t client, bool interrupt_running) {
  Deferred deferred;
  os::Lock lock(mutex_);
  for (const auto& worker : workers_) {
    Batch& batch = worker->batch;
    if (batch.size == 0) continue;
    break_up_batch(*worker, deferred);
    if (interrupt_running && batch.tasks[batch.size - 1]->client == client) {
      interrupt(*worker, Interruption::cancelled, deferred);
    }
  }
  const std::size_t first = deferred.finished.size();
  queue_.remove_client(client, deferred.finished);
  hand_back_unrun(first, Outcome::withdrawn, deferred);
  wake_if_needed(environment_.now(), deferred);
  finish(lock, deferred);
}

void WorkerPool::shut_down() {
  Deferred deferred;
  os::Lock lock(mutex_);
  stopping_ = true;
  for (const auto& worker : workers_) {
    if (worker->batch.size > 0) interrupt(*worker, Interruption::stopping, deferred);
  }
  const std::size_t first = deferred.finished.size();
  queue_.remove_all(deferred.finished);
  hand_back_unrun(first, Outcome::unavailable, deferred);
  set_limit(0, deferred);
  finish(lock, deferred);
}

void WorkerPool::configure(const PoolOptions& options) {
  Deferred deferred;
  os::Lock lock(mutex_);
  if (stopping_) return;
  if (std::exchange(options_, options).priority != options.priority) {
    // A thread may not raise its own priority, so the workers retire and are replaced.
    for (Worker* worker : std::exchange(parked_, {})) deferred.wakes.push_back(&worker->wake);
  }
  set_limit(std::clamp(limit_, options.min_workers, options.max_workers), deferred);
  deferred.wakes.push_back(&attention_);
  finish(lock, deferred);
}

PoolStats WorkerPool::stats() const {
  const os::Lock lock(mutex_);
  PoolStats stats = recorder_.stats();
  stats.name = name_;
  stats.options = options_;
  stats.workers = live_;
  stats.queued = queue_.size();
  return stats;
}

std::size_t WorkerPool::busy() const {
  const os::Lock lock(mutex_);
  return recorder_.busy();
}

// Gives the deferred tasks from `first` on their outcome.
void WorkerPool::hand_back_unrun(std::size_t first, Outcome outcome, Deferred& deferred) {
  for (Task* task : std::span(deferred.finished).subspan(first)) {
    task->outcome = outcome;
    recorder_.never_ran(outcome);
  }
}

// Leaves the worker with only the task that it is running: those before it are handed back, and
// those after it return to the queue.
void WorkerPool::break_up_batch(Worker& worker, Deferred& deferred) {
  Batch& batch = worker.batch;
  const std::size_t claimed = std::min(batch.claimed.exchange(Batch::kCapacity), batch.size);
  queue_.unpop(std::span(batch.tasks).subspan(claimed, batch.size - claimed));
  batch.size = claimed;
  settle(worker, claimed - 1, deferred);
}

void WorkerPool::interrupt(Worker& worker, Interruption why, Deferred& deferred) {
  Batch& batch = worker.batch;
  if (std::exchange(batch.interrupted, true)) return;
  break_up_batch(worker, deferred);
  // Under the mutex, so that the sink hears this before it hears that the task finished.
  sink_.interrupted(*batch.tasks[batch.size - 1], why);
  deferred.stops.push_back(worker.stop);
}

// Wakes one worker at most. That one wakes the next if it leaves work behind.
void WorkerPool::wake_if_needed(Instant now, Deferred& deferred) {
  const std::size_t runnable = queue_.runnable();
  has_work_.store(runnable > 0, std::memory_order_relaxed);
  const bool one_is_looking = live_ > recorder_.busy() + parked_.size();
  if (runnable == 0 || one_is_looking || parked_.empty()) return;

  const bool one_is_due_back =
      recorder_.busy() > 0 && now - last_batch_start_ < kWorthAWake &&
      static_cast<double>(runnable) * typical_run_seconds_ < to_seconds(kWorthAWake);
  if (one_is_due_back) return;
  deferred.wakes.push_back(&parked_.back()->wake);
  parked_.pop_back();
}

// Parked workers over the limit are woken to retire, coldest first; busy ones retire as they
// finish.
void WorkerPool::set_limit(std::size_t limit, Deferred& deferred) {
  limit_ = limit;
  const auto extra = std::min(live_ - std::min(live_, limit), parked_.size());
  for (Worker* worker : std::span(parked_).first(extra)) deferred.wakes.push_back(&worker->wake);
  parked_.erase(parked_.begin(), parked_.begin() + static_cast<std::ptrdiff_t>(extra));
}

// Releases the mutex.
void WorkerPool::finish(os::Lock& lock, Deferred& deferred) {
  lock.unlock();
  for (os::Event* event : deferred.wakes) event->set();
  for (std::stop_source& stop : deferred.stops) stop.request_stop();
  if (!deferred.finished.empty()) sink_.finished(deferred.finished);
  deferred.wakes.clear();
  deferred.stops.clear();
  deferred.finished.clear();
}

}  // namespace tidepool::core
