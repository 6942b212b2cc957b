#include "core/pool/worker_pool.h"

#include <algorithm>
#include <stdexcept>

#include "core/os/memory_reserve.h"
#include "core/pool/lookout.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// About what it costs to wake a thread. Less queued work than this is left to a worker that is
// about to come back for more.
constexpr Duration kWorthAWake = 100us;

// Queued work that an idle worker clears so soon is no backlog.
constexpr double kSoonSeconds = 1e-3;

constexpr Duration kRelaxedTick = 50ms;

void deliver(std::span<Result> results) {
  while (!results.empty()) {
    ResultSink* const sink = results.front().slice.packet->sink;
    std::size_t count = 1;
    while (count < results.size() && results[count].slice.packet->sink == sink) ++count;
    sink->deliver(results.first(count));
    results = results.subspan(count);
  }
}

}  // namespace

WorkerPool::WorkerPool(std::string name, const PoolOptions& options, Errands& errands,
                       os::Event& attention, PoolEnvironment environment)
    : name_(std::move(name)),
      environment_(std::move(environment)),
      errands_(errands),
      attention_(attention),
      recorder_(environment_.now()) {
  configure(options);
  start_workers();
  if (!has_threads()) throw std::runtime_error("pool " + name_ + " cannot create any thread");
}

WorkerPool::~WorkerPool() {
  shut_down();
  Roster::Workers joined_without_the_mutex;
  const os::Lock lock(mutex_);
  joined_without_the_mutex = roster_.take_all();
}

void WorkerPool::submit(Slice slice) {
  const Instant now = slice.queued_at = environment_.now();
  Deferred deferred;
  os::Lock lock(mutex_);
  // Requests that an idle worker is about to take do not count as waiting.
  const std::size_t idle = idle_workers();
  if (stopping_) {
    dispatcher_.refuse(slice, Fate::pool_stopped, deferred.results);
  } else {
    dispatcher_.admit(slice, options_.max_queue + idle, deferred.results);
  }
  recorder_.arrived(slice.count, dispatcher_.queued() - std::min(idle, dispatcher_.queued()));
  wake_if_needed(now, deferred);
  deferred.call_supervisor = !std::exchange(watched_closely_, true);
  lock.unlock();
  carry_out(deferred);
}

void WorkerPool::cancel(std::uint64_t client) {
  Deferred deferred;
  os::Lock lock(mutex_);
  const Instant now = environment_.now();
  for (const auto& worker : roster_.workers()) {
    Batch& batch = worker->batch;
    if (!batch.is_active() || !dispatcher_.split(batch, now, deferred.results)) continue;
    if (batch.last_started().packet->client == client) {
      dispatcher_.interrupt(batch, Fate::cancelled, deferred.stops);
    }
  }
  dispatcher_.remove_client(client, deferred.results);
  wake_if_needed(now, deferred);
  lock.unlock();
  carry_out(deferred);
}

void WorkerPool::take_back(Slice request, Fate fate) {
  Deferred deferred;
  os::Lock lock(mutex_);
  dispatcher_.remove_one(request, fate, deferred.results);
  lock.unlock();
  carry_out(deferred);
}

void WorkerPool::count_unrun(Outcome outcome, std::size_t requests) {
  const os::Lock lock(mutex_);
  recorder_.ended(outcome, requests);
}

void WorkerPool::shut_down() {
  Deferred deferred{.call_supervisor = true};
  os::Lock lock(mutex_);
  stopping_ = true;
  stop_requests(environment_.now(), deferred);
  roster_.set_target(0, deferred.wakes);
  lock.unlock();
  carry_out(deferred);
}

// A batch cannot be split during a Progress::hold(), so supervision repeats this.
void WorkerPool::stop_requests(Instant now, Deferred& deferred) {
  for (const auto& worker : roster_.workers()) {
    Batch& batch = worker->batch;
    if (!batch.is_active() || !dispatcher_.split(batch, now, deferred.results)) continue;
    dispatcher_.interrupt(batch, Fate::stopped_running, deferred.stops);
  }
  dispatcher_.remove_all(deferred.results);
}

void WorkerPool::configure(const PoolOptions& options) {
  Deferred deferred{.call_supervisor = true};
  os::Lock lock(mutex_);
  if (stopping_) return;
  options_ = options;
  const Instant now = environment_.now();
  recorder_.set_minimum(options.min_workers, now);
  roster_.set_priority(options.priority, deferred.wakes);
  const std::size_t before = roster_.target();
  const std::size_t after = std::clamp(before, options.min_workers, options.max_workers);
  const bool resizes = before > 0 && after != before;  // A new pool has no size yet.
  if (resizes) {
    recorder_.resized({now, before, {after, Reason::config}, std::chrono::system_clock::now()});
  }
  roster_.set_target(after, deferred.wakes);
  lock.unlock();
  carry_out(deferred);
  if (!resizes) return;

  const ReasonText& reason = text_of(Reason::config);
  log::info("pool {}: {} -> {} workers ({}): {}", name_, before, after, reason.name,
            reason.explanation);
}

PoolStats WorkerPool::stats() const {
  const os::Lock lock(mutex_);
  PoolStats stats = recorder_.stats();
  stats.name = name_;
  stats.options = options_;
  stats.workers = roster_.live();
  stats.queued = dispatcher_.queued();
  stats.queued_for_gate = stats.queued - dispatcher_.runnable();
  stats.oldest = oldest(environment_.now());
  return stats;
}

std::size_t WorkerPool::busy() const {
  const os::Lock lock(mutex_);
  return recorder_.busy();
}

bool WorkerPool::has_threads() const {
  const os::Lock lock(mutex_);
  return !roster_.workers().empty();
}

void WorkerPool::carry_out(Deferred& deferred) {
  for (os::Event* event : deferred.wakes) event->set();
  for (std::stop_source& stop : deferred.stops) {
    errands_.run([stop]() mutable { stop.request_stop(); });
  }
  deliver(deferred.results);
  if (std::exchange(deferred.call_supervisor, false)) {
    needs_supervision_ = true;
    attention_.set();
  }
  deferred.wakes.clear();
  deferred.results.clear();
}

// Wakes one worker at most. That one wakes the next if it leaves work behind.
void WorkerPool::wake_if_needed(Instant now, Deferred& deferred) {
  const std::size_t runnable = dispatcher_.runnable();
  has_work_.store(runnable > 0, std::memory_order_relaxed);
  const bool one_is_looking = idle_workers() > roster_.parked();
  if (runnable == 0 || one_is_looking || roster_.parked() == 0) return;

  const bool one_is_due_back =
      recorder_.busy() > 0 && now - dispatcher_.last_batch_start() < kWorthAWake &&
      static_cast<double>(runnable) * dispatcher_.typical_seconds() < to_seconds(kWorthAWake);
  if (!one_is_due_back) roster_.wake_warmest(deferred.wakes);
}

std::size_t WorkerPool::idle_workers() const { return roster_.working() - recorder_.busy(); }

Oldest WorkerPool::oldest(Instant now) const {
  Instant started = now;
  for (const auto& worker : roster_.workers()) {
    if (worker->batch.is_active()) started = std::min(started, worker->batch.running_since);
  }
  const RequestQueue::Awaited queued = dispatcher_.oldest_awaited();
  return {now - std::min(now, queued.any), now - started, now - std::min(now, queued.runnable)};
}

void WorkerPool::work(Worker& worker) {
  Worker::current() = &worker;
  os::name_thread("worker");
  if (worker.priority == Priority::low) os::lower_thread_priority();

  Deferred deferred;
  Lookout lookout(worker, has_work_);
  os::Lock lock(mutex_);
  while (!roster_.retires(worker)) {
    const Instant now = environment_.now();
    if (dispatcher_.begin(worker.batch, now, deferred.results)) {
      worker.ran_since_cpu_reading = true;
      wake_if_needed(now, deferred);
      ResultSink& sink = worker.batch.sink();
      const bool was_tiny = dispatcher_.expects_tiny_requests();
      lock.unlock();
      if (was_tiny) {
        lookout.borrow_from(sink);
      } else {
        lookout.stop();
      }
      carry_out(deferred);
      worker.batch.run();
      const Instant end = environment_.now();

      lock.lock();
      const bool benched = end_batch(worker, end, deferred);
      has_work_.store(dispatcher_.runnable() > 0, std::memory_order_relaxed);
      const bool is_tiny = dispatcher_.expects_tiny_requests();
      lock.unlock();
      carry_out(deferred);
      if (benched || !is_tiny) lookout.stop();
      if (benched) worker.wake.wait();
      lookout.look();
    } else {
      has_work_.store(false, std::memory_order_relaxed);
      roster_.park(worker);
      lock.unlock();
      carry_out(deferred);
      lookout.sleep();
    }
    lock.lock();
  }

  wake_if_needed(environment_.now(), deferred);  // A submitter may have counted on this worker.
  lock.unlock();
  lookout.stop();
  carry_out(deferred);
  worker.locals.clear();
  worker.exited = deferred.call_supervisor = true;
  carry_out(deferred);
}

// Returns whether the worker is benched, since its requests fail too often for chance.
bool WorkerPool::end_batch(Worker& worker, Instant now, Deferred& deferred) {
  const Batch::Tally tally = dispatcher_.end(worker.batch, now, deferred.results);
  worker.streak.add(tally.ok, tally.failed, std::exchange(worker.setup, {}), recorder_.activity());
  if (worker.streak.length() < patience_ || roster_.live() > roster_.target() ||
      roster_.working() <= options_.min_workers) {
    return false;
  }
  roster_.bench(worker);
  worker.streak = {};
  ++recorder_.activity().benchings;
  wake_if_needed(now, deferred);
  deferred.call_supervisor = !std::exchange(watched_closely_, true);
  return true;
}

std::optional<Duration> WorkerPool::supervise(const CpuState& cpu) {
  supervising_thread_.check();
  needs_supervision_ = false;
  const double cpu_seconds = read_cpu();

  Deferred deferred;
  os::Lock lock(mutex_);
  const Instant now = environment_.now();
  enforce_deadlines(now, deferred);
  Snapshot snapshot = take_snapshot(now, cpu_seconds);
  snapshot.cpu = cpu;
  wake_if_needed(now, deferred);  // This is how it learns of a gate that another pool has left.
  Roster::Workers exited = roster_.take_exited();
  lock.unlock();
  carry_out(deferred);
  exited.clear();

  tune(snapshot);
  start_workers();
  return next_supervision(snapshot.activity);
}

double WorkerPool::read_cpu() {
  const Instant now = environment_.now();
  if (!cpu_reader_.is_due(now)) return 0;
  std::vector<Worker*> active;
  os::Lock lock(mutex_);
  for (const auto& worker : roster_.workers()) {
    if (std::exchange(worker->ran_since_cpu_reading, worker->batch.is_active())) {
      active.push_back(worker.get());
    }
  }
  lock.unlock();
  return cpu_reader_.read(active, now);
}

void WorkerPool::enforce_deadlines(Instant now, Deferred& deferred) {
  if (stopping_) return stop_requests(now, deferred);
  for (const auto& worker : roster_.workers()) {
    Batch& batch = worker->batch;
    dispatcher_.split_if_slow(batch, now, deferred.results);
    if (batch.unsettled() == 1 && now - batch.running_since >= options_.max_run) {
      dispatcher_.interrupt(batch, Fate::ran_too_long, deferred.stops);
    }
  }
  if (!deferred.stops.empty()) {
    overruns_.warn(
        "pool {}: a request has run for max_run_ms ({}) and was told to stop; its worker is held "
        "until it returns",
        name_, options_.max_run.count());
  }
  dispatcher_.remove_expired(now - options_.max_wait, deferred.results);
}

Snapshot WorkerPool::take_snapshot(Instant now, double cpu_seconds) {
  if (recorder_.wants_oldest(now)) recorder_.set_oldest(oldest(now));
  Snapshot snapshot = recorder_.tick(now, cpu_seconds, roster_.live(), dispatcher_.queued());
  snapshot.workers = roster_.target();
  snapshot.min_workers = options_.min_workers;
  snapshot.max_workers = options_.max_workers;
  snapshot.benched = roster_.benched();
  for (const auto& worker : roster_.workers()) {
    if (worker->setting_up > 0) ++snapshot.setting_up;
    if (worker->unreported_setup_seconds == 0) continue;
    snapshot.activity.setup_seconds += worker->unreported_setup_seconds.exchange(0);
    ++snapshot.activity.setups;
  }
  snapshot.low_priority = options_.priority == Priority::low;
  snapshot.cpu_lag = cpu_reader_.lag();

  // An idle worker is about to take one request, or clear many tiny ones.
  const auto each = static_cast<std::size_t>(kSoonSeconds / dispatcher_.typical_seconds());
  const std::size_t runnable = dispatcher_.runnable();
  const std::size_t spoken_for =
      std::min(idle_workers() * std::max<std::size_t>(each, 1), runnable);
  // While threads cannot be created, a higher target would not help.
  snapshot.backlog = roster_.live() < roster_.target() ? 0 : runnable - spoken_for;
  return snapshot;
}

void WorkerPool::tune(const Snapshot& snapshot) {
  const auto decision = tuner_.decide(snapshot);
  const std::size_t patience = tuner_.patience();

  Deferred deferred;
  os::Lock lock(mutex_);
  const bool resizes = decision && !stopping_ && decision->workers >= options_.min_workers &&
                       decision->workers <= options_.max_workers;
  if (resizes) {
    recorder_.resized(
        {snapshot.time, roster_.target(), *decision, std::chrono::system_clock::now()});
    roster_.set_target(decision->workers, deferred.wakes);
  }
  roster_.recall(tuner_.most_working(), deferred.wakes);
  patience_ = patience;
  lock.unlock();
  carry_out(deferred);
  if (!resizes) return;

  const ReasonText& reason = text_of(decision->reason);
  log::info("pool {}: {} -> {} workers ({}): {}; {} waiting, {} busy, {:.1f} of {:.1f} cores spare",
            name_, snapshot.workers, decision->workers, reason.name, reason.explanation,
            snapshot.backlog, snapshot.busy, snapshot.cpu.spare, snapshot.cpu.cores);
}

void WorkerPool::start_workers() {
  for (;;) {
    os::Lock lock(mutex_);
    Worker* const worker = roster_.hire(options_.max_workers);
    if (!worker) return;
    const bool is_optional = roster_.live() > options_.min_workers;
    lock.unlock();
    try {
      if (is_optional && !os::has_memory_for_a_thread()) {
        throw std::runtime_error("another thread would leave too little memory");
      }
      worker->thread = environment_.start_thread([this, worker] { work(*worker); });
    } catch (const std::exception& error) {
      Deferred deferred;
      lock.lock();
      roster_.undo_hire();
      wake_if_needed(environment_.now(), deferred);  // A submitter may have counted on it.
      lock.unlock();
      carry_out(deferred);
      return start_failures_.warn("pool {}: {}; going on with fewer workers", name_, error.what());
    }
  }
}

std::optional<Duration> WorkerPool::next_supervision(const Activity& activity) {
  const os::Lock lock(mutex_);
  const bool batching = std::ranges::any_of(
      roster_.workers(), [](const auto& worker) { return worker->batch.unsettled() > 1; });
  watched_closely_ =
      activity.arrived > 0 || dispatcher_.queued() > 0 || batching || roster_.benched() > 0;
  if (watched_closely_) return kTunerTick;
  const bool at_rest = recorder_.busy() == 0 && roster_.live() == roster_.target() &&
                       roster_.target() <= options_.min_workers &&
                       !recorder_.has_unrecorded_activity();
  return at_rest ? std::nullopt : std::optional(kRelaxedTick);
}

}  // namespace tidepool::core
