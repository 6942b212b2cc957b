#include <algorithm>

#include "core/worker_pool.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// A worker takes as many tasks as it expects to run in this long.
constexpr double kBatchSeconds = 40e-6;

// How long a worker looks before it parks, and how soon after parking it must be needed again for
// looking to seem worth it.
constexpr Duration kLookTime = 50us;
constexpr Duration kHotGap = 300us;

}  // namespace

void WorkerPool::work(Worker& worker) {
  Worker::current() = &worker;
  os::name_thread("worker");
  if (worker.priority == Priority::low) os::lower_thread_priority();

  Deferred deferred;
  bool hot = false;
  os::Lock lock(mutex_);
  std::stop_token stop = worker.stop.get_token();
  while (!should_retire(worker)) {
    const Instant now = environment_.now();
    if (take_batch(worker, now)) {
      const std::size_t size = worker.batch.size;
      wake_if_needed(now, deferred);
      finish(lock, deferred);
      const Instant end = run_batch(worker, size, stop);

      lock.lock();
      settle(worker, worker.batch.size, deferred);
      worker.batch.size = 0;
      recorder_.set_busy(recorder_.busy() - 1, end);
      if (worker.batch.interrupted) {
        worker.stop = std::stop_source();
        stop = worker.stop.get_token();
      }
      hot = hot && typical_run_seconds_ < kBatchSeconds;
      finish(lock, deferred);
      hot = hot && look_for_work();
    } else {
      parked_.push_back(&worker);
      lock.unlock();
      worker.wake.wait();
      hot = environment_.now() - now < kHotGap;
    }
    lock.lock();
  }

  --live_;
  wake_if_needed(environment_.now(), deferred);  // A submitter may have counted on this worker.
  finish(lock, deferred);
  worker.locals.clear();
  worker.exited = true;
  attention_.set();
}

bool WorkerPool::should_retire(const Worker& worker) const {
  return live_ > limit_ || worker.priority != options_.priority;
}

bool WorkerPool::take_batch(Worker& worker, Instant now) {
  Batch& batch = worker.batch;
  const double fits = std::clamp<double>(kBatchSeconds / typical_run_seconds_, 1, Batch::kCapacity);
  batch.size = queue_.pop(std::span(batch.tasks).first(static_cast<std::size_t>(fits)));
  if (batch.size == 0) {
    has_work_.store(false, std::memory_order_relaxed);
    return false;
  }
  batch.claimed.store(1, std::memory_order_relaxed);
  batch.settled = 0;
  batch.interrupted = false;
  batch.times[0] = last_batch_start_ = now;
  worker.ran_since_cpu_reading = true;
  recorder_.set_busy(recorder_.busy() + 1, now);
  return true;
}

// Without the mutex. Returns when the last task that it ran ended.
Instant WorkerPool::run_batch(Worker& worker, std::size_t size, const std::stop_token& stop) {
  Batch& batch = worker.batch;
  for (std::size_t index = 0;; ++index) {
    Task& task = *batch.tasks[index];
    task.outcome = task.run(stop);
    const Instant end = batch.times[index + 1] = environment_.now();
    if (index + 1 == size || batch.claimed.fetch_add(1) != index + 1) return end;
  }
}

// Counts the batch's tasks up to `end`, all of which have run, and hands them back.
void WorkerPool::settle(Worker& worker, std::size_t end, Deferred& deferred) {
  Batch& batch = worker.batch;
  const std::size_t first = std::exchange(batch.settled, end);
  if (first == end) return;
  if (batch.interrupted && end == batch.size) batch.tasks[end - 1]->outcome = Outcome::interrupted;
  for (std::size_t i = first; i < end; ++i) {
    Task* task = batch.tasks[i];
    recorder_.ran(task->outcome, batch.times[i] - task->enqueued,
                  batch.times[i + 1] - batch.times[i]);
    queue_.release(task->gate);
    deferred.finished.push_back(task);
  }

  // Quick to believe that tasks are slow; a few in a row must be tiny before they are batched.
  const auto count = static_cast<double>(end - first);
  const double mean = to_seconds(batch.times[end] - batch.times[first]) / count;
  typical_run_seconds_ =
      std::max(0.75 * std::min(typical_run_seconds_, 10 * kBatchSeconds) + 0.25 * mean, 1e-9);
}

// Waking a parked thread costs more than a tiny task, so under hot traffic it pays to stay awake.
bool WorkerPool::look_for_work() const {
  if (has_work_.load(std::memory_order_relaxed)) return true;
  for (const Instant until = Clock::now() + kLookTime; Clock::now() < until;) {
    os::yield_thread();
    if (has_work_.load(std::memory_order_relaxed)) return true;
  }
  return false;
}

}  // namespace tidepool::core
