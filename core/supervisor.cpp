#include "core/supervisor.h"

#include <algorithm>

#include "core/os/cpu.h"

namespace tidepool::core {

using namespace std::chrono_literals;

Supervisor::Supervisor() {
  thread_.emplace([this] { run(); });
}

Supervisor::~Supervisor() {
  stopping_ = true;
  attention_.set();
  thread_.reset();
  for (const auto& pool : pools_) pool->shut_down();
  pools_.clear();
}

std::shared_ptr<WorkerPool> Supervisor::add_pool(std::string name, const PoolOptions& options,
                                                 TaskSink& sink, PoolEnvironment environment) {
  auto pool = std::make_shared<WorkerPool>(std::move(name), options, sink, attention_,
                                           std::move(environment));
  const os::Lock lock(mutex_);
  pools_.push_back(pool);
  attention_.set();
  return pool;
}

void Supervisor::retire(const std::shared_ptr<WorkerPool>& pool) {
  const os::Lock lock(mutex_);
  retired_.push_back(pool.get());
  attention_.set();
}

std::vector<std::shared_ptr<WorkerPool>> Supervisor::pools() const {
  const os::Lock lock(mutex_);
  return pools_;
}

void Supervisor::run() {
  os::name_thread("supervisor");
  while (!stopping_) {
    auto wait = supervise_all();
    if (destroy_unused_pools() && !wait) wait = 100ms;
    attention_.wait_until(wait ? Clock::now() + *wait : Instant::max());
  }
}

std::optional<Duration> Supervisor::supervise_all() {
  measure_cpu();
  std::optional<Duration> soonest;
  for (const auto& pool : pools()) {
    const double before = pool->child_cpu_seconds();
    const auto wait = pool->supervise(cpu_);
    cpu_seconds_of_children_ += pool->child_cpu_seconds() - before;
    if (wait && (!soonest || *wait < *soonest)) soonest = wait;
  }
  return soonest;
}

void Supervisor::measure_cpu() {
  const Instant now = Clock::now();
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

// Returns whether any retired pool is still in use.
bool Supervisor::destroy_unused_pools() {
  std::vector<std::shared_ptr<WorkerPool>> unused;  // Destroyed without the mutex.
  const os::Lock lock(mutex_);
  for (auto& pool : pools_) {
    if (pool.use_count() == 1 && std::erase(retired_, pool.get()) > 0) {
      unused.push_back(std::move(pool));
    }
  }
  std::erase(pools_, nullptr);
  return !retired_.empty();
}

}  // namespace tidepool::core
