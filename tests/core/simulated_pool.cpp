#include "tests/core/simulated_pool.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.h"

namespace tidepool::core::simulation {
namespace {

constexpr double kIdleTimeStep = 0.01;  // As Linux reports it.
constexpr double kMeteringPeriod = 0.019;

template <typename Map>
double first_key(const Map& map) {
  return map.empty() ? kNever : map.begin()->first;
}

double round_down(double value, double step) {
  return step > 0 ? std::floor(value / step) * step : value;
}

}  // namespace

double Random::exponential(double mean) { return -mean * std::log(uniform()); }

SimulatedPool::SimulatedPool(const Machine& machine, unsigned seed, const PoolOptions& options)
    : machine_(machine), options_(options), random_(seed), workers_(options.min_workers) {
  run(1 + random_.uniform());
}

void SimulatedPool::set_load(const Load& load) {
  load_ = load;
  next_arrival_ = next_burst_ = kNever;
  if (load.rate > 0) next_arrival_ = now_ + random_.exponential(1 / load.rate);
  if (load.burst > 0) next_burst_ = now_;
  while (clients_ < load.clients) arrive(load.work(random_), true);
}

void SimulatedPool::submit(const Work& work) { arrive(work, false); }

Report SimulatedPool::run(double seconds) {
  const PoolStats before = recorder_.stats();
  report_ = {.peak_workers = workers_, .fewest_workers = workers_};
  for (const double end = now_ + seconds; now_ < end;) step(end);

  const PoolStats after = recorder_.stats();
  report_.throughput =
      static_cast<double>(after.count(Outcome::ok) - before.count(Outcome::ok)) / seconds;
  report_.mean_workers /= seconds;
  report_.wait_p99 = after.wait.since(before.wait).quantile_seconds(0.99);
  return report_;
}

double SimulatedPool::share_of_a_core() const {
  const double threads = std::max(static_cast<double>(computing_.size()), 1.0);
  return std::min(
      {1.0, machine_.cores / (threads + machine_.neighbours), machine_.quota / threads});
}

double SimulatedPool::as_read(double cpu_seconds) const {
  return round_down(cpu_seconds, machine_.cpu_time_step);
}

// Moves to the next event, and handles it.
void SimulatedPool::step(double until) {
  start_what_can_start();
  const double computed = now_ + (first_key(computing_) - progress_) / share_of_a_core();
  const double given_up = waiting_for_slot_.empty()
                              ? kNever
                              : waiting_for_slot_.front().asked_for_slot + load_.gives_up_after;
  const double next = std::min(
      {until, computed, given_up, first_key(blocked_), next_arrival_, next_burst_, next_tick_});
  pass_time(std::max(next, now_));

  if (next == computed) {
    block(computing_.extract(computing_.begin()).mapped());
  } else if (next == first_key(blocked_)) {
    const Task task = blocked_.extract(blocked_.begin()).mapped();
    if (task.work.downstream) --slots_in_use_;
    finish(task, Outcome::ok);
  } else if (next == given_up) {
    finish(waiting_for_slot_.front(), Outcome::failed);
    waiting_for_slot_.pop_front();
  } else if (next == next_arrival_) {
    next_arrival_ += random_.exponential(1 / load_.rate);
    submit(load_.work(random_));
  } else if (next == next_burst_) {
    next_burst_ += load_.burst_period;
    for (std::size_t i = 0; i < load_.burst; ++i) submit(load_.work(random_));
  } else if (next == next_tick_) {
    tick();
  }
}

void SimulatedPool::pass_time(double until) {
  const double passed = until - std::exchange(now_, until);
  const double own = share_of_a_core() * static_cast<double>(computing_.size());
  progress_ += passed * share_of_a_core();
  own_cpu_ += passed * own;
  idle_cpu_ += passed * std::max(machine_.cores - own - machine_.neighbours, 0.0);
  report_.mean_workers += passed * static_cast<double>(workers_);
}

void SimulatedPool::arrive(const Work& work, bool has_client) {
  if (queue_.size() == options_.max_queue) return;
  if (has_client) ++clients_;
  queue_.push_back({work, has_client, now_});
  recorder_.arrived(1, queue_.size());
  next_tick_ = std::min(next_tick_, now_ + to_seconds(kTunerTick));
}

void SimulatedPool::start_what_can_start() {
  for (; !queue_.empty() && recorder_.busy() < workers_; queue_.pop_front()) {
    recorder_.set_busy(recorder_.busy() + 1, instant());
    queue_.front().started = now_;
    computing_.emplace(progress_ + queue_.front().work.cpu, queue_.front());
  }
  for (; !waiting_for_slot_.empty() && slots_in_use_ < load_.slots; waiting_for_slot_.pop_front()) {
    ++slots_in_use_;
    blocked_.emplace(now_ + waiting_for_slot_.front().work.blocked, waiting_for_slot_.front());
  }
}

void SimulatedPool::block(Task task) {
  task.asked_for_slot = now_;
  if (task.work.downstream) {
    waiting_for_slot_.push_back(task);
  } else {
    blocked_.emplace(now_ + task.work.blocked, task);
  }
}

void SimulatedPool::finish(const Task& task, Outcome outcome) {
  recorder_.ended(outcome, 1);
  recorder_.waited(from_seconds(task.started - task.arrived), 1);
  recorder_.ran(from_seconds(now_ - task.started), 1, outcome == Outcome::ok ? 1 : 0);
  recorder_.set_busy(recorder_.busy() - 1, instant());
  if (task.has_client && --clients_ < load_.clients) arrive(load_.work(random_), true);
}

void SimulatedPool::tick() {
  if (now_ >= next_metering_) {
    next_metering_ = now_ + kMeteringPeriod;
    const double idle = round_down(idle_cpu_, std::max(machine_.cpu_time_step, kIdleTimeStep));
    cpu_ = meter_.update({instant(), as_read(own_cpu_), idle},
                         std::min(machine_.cores, machine_.quota));
  }
  const double used = as_read(own_cpu_) - std::exchange(own_cpu_read_, as_read(own_cpu_));
  Snapshot snapshot = recorder_.tick(instant(), used, workers_, queue_.size());
  snapshot.workers = workers_;
  snapshot.min_workers = options_.min_workers;
  snapshot.max_workers = options_.max_workers;
  snapshot.backlog = queue_.size();
  snapshot.cpu = cpu_;
  snapshot.cpu_lag = from_seconds(machine_.cpu_time_step);

  if (const auto decision = tuner_.decide(snapshot)) {
    workers_ = decision->workers;
    story_ += fmt::format("{:.2f} s: {} {}; ", now_, workers_, text_of(decision->reason).name);
    ++report_.resizes;
    report_.peak_workers = std::max(report_.peak_workers, workers_);
    report_.fewest_workers = std::min(report_.fewest_workers, workers_);
  }
  const bool watched_closely = snapshot.activity.arrived > 0 || !queue_.empty();
  next_tick_ =
      now_ + (watched_closely ? to_seconds(kTunerTick) * (1 + random_.uniform() / 5) : 0.05);
}

}  // namespace tidepool::core::simulation
