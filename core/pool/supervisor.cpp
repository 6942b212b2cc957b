#include "core/pool/supervisor.h"

#include <algorithm>

#include "core/os/cpu.h"
#include "core/os/fine_timers.h"

namespace tidepool::core {

namespace {

using namespace std::chrono_literals;

thread_local bool is_supervising = false;

}  // namespace

bool Supervisor::is_this_thread() { return is_supervising; }

Supervisor::Supervisor() {
  thread_.emplace([this] { run(); });
}

Supervisor::~Supervisor() {
  stopping_ = true;
  attention_.set();
  thread_.reset();
  for (const Entry& entry : entries_) entry.pool->shut_down();
  errands_.reset();  // An errand may hold a pool, and a pool that has shut down gives no more.
}

std::shared_ptr<WorkerPool> Supervisor::add_pool(std::string name, const PoolOptions& options,
                                                 PoolEnvironment environment) {
  os::Lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.state != Entry::State::retired || entry.pool->name() != name) continue;
    entry.state = Entry::State::in_use;
    return entry.pool;
  }
  lock.unlock();
  auto pool = std::make_shared<WorkerPool>(std::move(name), options, *errands_, attention_,
                                           std::move(environment));
  lock.lock();
  entries_.push_back({pool});
  attention_.set();
  return pool;
}

void Supervisor::retire(const std::shared_ptr<WorkerPool>& pool) {
  const os::Lock lock(mutex_);
  std::ranges::find(entries_, pool, &Entry::pool)->state = Entry::State::retired;
  attention_.set();
}

std::vector<std::shared_ptr<WorkerPool>> Supervisor::pools() const {
  std::vector<std::shared_ptr<WorkerPool>> pools;
  const os::Lock lock(mutex_);
  for (const Entry& entry : entries_) pools.push_back(entry.pool);
  return pools;
}

void Supervisor::run() {
  os::name_thread("supervisor");
  const os::RaisedPriority raised;
  is_supervising = true;
  std::optional<os::FineTimers> fine_timers;
  while (!stopping_) {
    const Instant now = Clock::now();
    measure_cpu(now);
    Instant next = visit_pools(now);
    if (const auto wait = errands_->supervise(now)) next = std::min(next, now + *wait);
    if (wind_down_retired_pools()) next = std::min(next, now + 100ms);
    if (next == Instant::max()) fine_timers.reset();  // Every pool is at rest.
    if (next != Instant::max() && !fine_timers) fine_timers.emplace();
    attention_.wait_until(next);
  }
}

// Returns when the next visit is due.
Instant Supervisor::visit_pools(Instant now) {
  Instant next = Instant::max();
  std::vector<Entry*> due;
  os::Lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.next_visit <= now || entry.pool->needs_supervision()) {
      due.push_back(&entry);
    } else {
      next = std::min(next, entry.next_visit);
    }
  }
  lock.unlock();

  for (Entry* entry : due) {
    WorkerPool& pool = *entry->pool;
    const double before = pool.child_cpu_seconds();
    const auto wait = pool.supervise(cpu_);
    cpu_seconds_of_children_ += pool.child_cpu_seconds() - before;
    entry->next_visit = wait ? Clock::now() + *wait : Instant::max();
    next = std::min(next, entry->next_visit);
  }
  return next;
}

void Supervisor::measure_cpu(Instant now) {
  if (now < next_cpu_reading_) return;
  next_cpu_reading_ = now + 19ms;
  if (now >= next_core_count_) {
    next_core_count_ = now + 5s;
    cpu_.cores = os::usable_cores();
  }
  cpu_ = meter_.update(
      {now, os::process_cpu_seconds() + cpu_seconds_of_children_, os::idle_cpu_seconds()},
      cpu_.cores);
}

// Returns whether any is left. A pool is destroyed only once its workers have gone, since their
// WorkerLocal values may be slow to destroy.
bool Supervisor::wind_down_retired_pools() {
  bool any_left = false;
  const os::Lock lock(mutex_);
  entries_.remove_if([&](Entry& entry) {
    if (entry.state == Entry::State::in_use) return false;
    const bool unused = entry.pool.use_count() == 1;
    if (unused && std::exchange(entry.state, Entry::State::shut_down) == Entry::State::retired) {
      entry.pool->shut_down();
    }
    const bool gone = unused && !entry.pool->has_threads();
    any_left = any_left || !gone;
    return gone;
  });
  return any_left;
}

}  // namespace tidepool::core
