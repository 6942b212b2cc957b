#include "tests/core/simulated_pool.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace tidepool::core::simulation {
namespace {

constexpr double kIdleTimeStep = 0.01;  // As Linux reports it.
constexpr double kMeteringPeriod = 0.019;
constexpr double kWeatherPeriod = 0.05;
constexpr double kTurnaround = 50e-6;  // From a reply to its client's next request.

template <typename Map>
double first_key(const Map& map) {
  return map.empty() ? kNever : map.begin()->first;
}

double round_down(double value, double step) {
  return step > 0 ? std::floor(value / step) * step : value;
}

double quantile(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

}  // namespace

// Knuth's 64-bit congruential generator, of which the high bits are good.
double Random::uniform() {
  state_ = state_ * 6364136223846793005U + 1442695040888963407U;
  return (static_cast<double>(state_ >> 32) + 0.5) / 4294967296.0;
}

double Random::normal() {
  const double radius = std::sqrt(exponential(2));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double Random::exponential(double mean) { return -mean * std::log(uniform()); }

double Random::log_normal(double mean, double sigma) {
  return mean * std::exp(sigma * normal() - sigma * sigma / 2);
}

SimulatedPool::SimulatedPool(const Machine& machine, unsigned seed, const PoolOptions& options)
    : machine_(machine),
      options_(options),
      random_(seed),
      weather_(~seed),
      target_(options.min_workers),
      idle_(target_) {
  run(1 + random_.uniform());
}

void SimulatedPool::set_load(const Load& load) {
  load_ = load;
  load_began_ = now_;
  story_ += "new load; ";
  next_arrival_ = next_burst_ = kNever;
  if (load.rate > 0) next_arrival_ = now_ + random_.exponential(1 / load.rate);
  if (load.burst > 0) next_burst_ = now_;
  for (; clients_ < load.clients; ++clients_) arrive(load.work(random_), true, now_);
}

Report SimulatedPool::run(double seconds) {
  report_ = {.peak_workers = target_, .fewest_workers = target_};
  waits_.clear();
  latencies_.clear();
  for (const double end = now_ + seconds; now_ < end;) step(end);

  report_.refused /= std::max(report_.refused + report_.goodput, 1.0);
  report_.goodput /= seconds;
  report_.mean_workers /= seconds;
  for (const Task& task : queue_) {
    waits_.push_back(now_ - task.arrived);
    latencies_.push_back(now_ - task.arrived);
  }
  report_.wait_p99 = quantile(waits_, 0.99);
  report_.p50 = quantile(latencies_, 0.5);
  report_.p99 = quantile(latencies_, 0.99);
  return report_;
}

double SimulatedPool::share_of_a_core() const {
  const double threads = std::max(static_cast<double>(computing_.size()), 1.0);
  const double own = std::max(static_cast<double>(computing_here_), 1.0);
  return std::min({1.0, machine_.cores / (threads + machine_.neighbours), machine_.quota / own});
}

double SimulatedPool::speed() const {
  const double threads_per_core = std::max(static_cast<double>(seen_.busy) / machine_.cores, 1.0);
  return std::exp(log_speed_ - machine_.switching * std::log(threads_per_core));
}

// When a wait of this long ends.
double SimulatedPool::timer(double seconds) const {
  return round_down(now_ + seconds, machine_.clock_step) + machine_.clock_step;
}

// Moves to the next event, and handles it.
void SimulatedPool::step(double until) {
  start_what_can_start();
  const double computed = computing_.empty() ? kNever
                                             : now_ + (computing_.begin()->first - progress_) /
                                                          (share_of_a_core() * speed());
  const double given_up = waiting_for_slot_.empty() ? kNever
                                                    : waiting_for_slot_.front().asked_for_slot +
                                                          load_.downstream.gives_up_after;
  const double next =
      std::min({until, computed, given_up, first_key(blocked_), first_key(thinking_), next_arrival_,
                next_burst_, next_tick_, next_weather_});
  pass_time(std::max(next, now_));

  if (next == computed) {
    advance(computing_.extract(computing_.begin()).mapped());
  } else if (next == first_key(blocked_)) {
    advance(blocked_.extract(blocked_.begin()).mapped());
  } else if (next == first_key(thinking_)) {
    arrive(thinking_.extract(thinking_.begin()).mapped(), true, next);
  } else if (next == given_up) {
    finish(waiting_for_slot_.front(), true);
    waiting_for_slot_.pop_front();
  } else if (next == next_arrival_) {
    next_arrival_ += random_.exponential(1 / load_.rate);
    arrive(load_.work(random_), false, next);
  } else if (next == next_burst_) {
    next_burst_ += load_.burst_period;
    for (std::size_t i = 0; i < load_.burst; ++i) arrive(load_.work(random_), false, next);
  } else if (next == next_tick_) {
    tick();
  } else if (next == next_weather_) {
    change_weather();
  }
}

void SimulatedPool::pass_time(double until) {
  const double passed = until - std::exchange(now_, until);
  const double each = share_of_a_core();
  const double used = each * static_cast<double>(computing_.size());
  if (!computing_.empty()) progress_ += passed * each * speed();
  own_cpu_ += passed * each * static_cast<double>(computing_here_);
  idle_cpu_ += passed * std::max(machine_.cores - used - machine_.neighbours, 0.0);
  seen_.activity.busy_seconds += passed * static_cast<double>(seen_.busy);
  report_.mean_workers += passed * static_cast<double>(target_);
}

void SimulatedPool::change_weather() {
  constexpr double kKept = 1 - kWeatherPeriod;
  log_speed_ =
      kKept * log_speed_ + std::sqrt(1 - kKept * kKept) * machine_.drift * weather_.normal();
  if (weather_.uniform() < 2 * kWeatherPeriod) {
    const double progress = progress_, own_cpu = own_cpu_, idle_cpu = idle_cpu_;
    pass_time(now_ + weather_.exponential(machine_.stall));
    progress_ = progress;
    own_cpu_ = own_cpu;
    idle_cpu_ = idle_cpu;
  }
  next_weather_ += kWeatherPeriod;
}

void SimulatedPool::arrive(const Work& work, bool has_client, double when) {
  if (queue_.size() >= options_.max_queue && !has_client) return;
  queue_.push_back({work, has_client, when});
  ++seen_.activity.arrived;
  if (!std::exchange(watched_closely_, true)) next_tick_ = now_;
}

void SimulatedPool::start_what_can_start() {
  const bool needs_setup = load_.setup.cpu + load_.setup.foreign_cpu + load_.setup.blocked > 0;
  for (; !queue_.empty() && !idle_.empty(); queue_.pop_front(), idle_.pop_back()) {
    Task& task = queue_.front();
    task.started = now_;
    ++seen_.busy;
    task.worker = idle_.back();
    task.setting_up = needs_setup && !task.worker.connected;
    seen_.setting_up += task.setting_up ? 1 : 0;
    seen_.peak_busy = std::max(seen_.peak_busy, seen_.busy);
    waits_.push_back(now_ - task.arrived);
    compute(task, Stage::own_cpu);
  }

  const Downstream& downstream = load_.downstream;
  while (!waiting_for_slot_.empty() && slots_in_use_ < downstream.slots) {
    const auto next = downstream.unfair ? waiting_for_slot_.end() - 1 : waiting_for_slot_.begin();
    const double crowd = static_cast<double>(slots_in_use_++) / downstream.best_callers;
    blocked_.emplace(now_ + next->work.blocked * (1 + crowd * crowd) / speed(), *next);
    waiting_for_slot_.erase(next);
  }
}

void SimulatedPool::compute(Task task, Stage stage) {
  task.stage = stage;
  const bool own = stage == Stage::own_cpu;
  computing_here_ += own ? 1 : 0;
  computing_.emplace(progress_ + (own ? work_of(task).cpu : work_of(task).foreign_cpu), task);
}

// Its stage has ended.
void SimulatedPool::advance(Task task) {
  switch (task.stage) {
    case Stage::own_cpu:
      --computing_here_;
      return work_of(task).foreign_cpu > 0 ? compute(task, Stage::foreign_cpu) : call(task);
    case Stage::foreign_cpu:
      return call(task);
    case Stage::blocked:
      if (task.setting_up) return end_setup(task);
      slots_in_use_ -= task.work.downstream ? 1 : 0;
      return finish(task, false);
  }
}

void SimulatedPool::call(Task task) {
  task.stage = Stage::blocked;
  task.asked_for_slot = now_;
  if (!work_of(task).downstream) {
    blocked_.emplace(now_ + work_of(task).blocked, task);
  } else if (slots_in_use_ + waiting_for_slot_.size() < load_.downstream.most_callers) {
    waiting_for_slot_.push_back(task);
  } else {
    finish(task, true);
  }
}

void SimulatedPool::end_setup(Task task) {
  --seen_.setting_up;
  ++report_.setups;
  task.setup_seconds = now_ - task.started;
  seen_.activity.add({.setups = 1, .setup_seconds = task.setup_seconds});
  if (connections_ >= load_.downstream.most_connections) return finish(task, true);
  task.setting_up = false;
  ++connections_;
  task.worker.connected = true;
  compute(task, Stage::own_cpu);
}

void SimulatedPool::finish(Task task, bool refused) {
  const std::size_t failed = refused || task.work.bad_input ? 1 : 0;
  Activity& activity = seen_.activity;
  activity.add(
      {.completed = 1, .succeeded = failed ? 0.0 : 1.0, .run_seconds = now_ - task.started});
  task.worker.streak.add(1 - failed, failed, {task.setup_seconds, task.setting_up}, activity);

  report_.refused += refused ? 1 : 0;
  report_.goodput += failed ? 0 : 1;
  if (!failed) latencies_.push_back(now_ - task.arrived);
  if (task.has_client && clients_ > load_.clients) {
    --clients_;
  } else if (task.has_client) {
    const double pause = kTurnaround + random_.exponential(load_.think);
    thinking_.emplace(now_ + pause, load_.work(random_));
  }
  release(task.worker);
}

// As WorkerPool and Roster do.
void SimulatedPool::release(const Worker& worker) {
  const bool retires = live() > target_;
  const bool may_bench = live() - benched_.size() > options_.min_workers;
  --seen_.busy;
  if (retires) {
    connections_ -= worker.connected ? 1 : 0;
  } else if (may_bench && worker.streak.length() >= patience_) {
    benched_.push_back({worker.connected, {}});
    ++seen_.activity.benchings;
  } else {
    idle_.push_back(worker);
  }
}

void SimulatedPool::retire_one(std::deque<Worker>& from) {
  connections_ -= from.front().connected ? 1 : 0;
  from.pop_front();
}

void SimulatedPool::tick() {
  if (now_ >= next_metering_) {
    next_metering_ = now_ + kMeteringPeriod;
    const double idle = round_down(idle_cpu_, std::max(machine_.clock_step, kIdleTimeStep));
    seen_.cpu = meter_.update({instant(), round_down(own_cpu_, machine_.clock_step), idle},
                              std::min(machine_.cores, machine_.quota));
  }
  const double own_cpu = round_down(own_cpu_, machine_.clock_step);
  seen_.activity.cpu_seconds = own_cpu - std::exchange(own_cpu_read_, own_cpu);
  seen_.activity.seconds = to_seconds(instant() - std::exchange(seen_.time, instant()));
  seen_.workers = target_;
  seen_.benched = benched_.size();
  seen_.min_workers = options_.min_workers;
  seen_.max_workers = options_.max_workers;
  seen_.backlog = queue_.size();
  seen_.cpu_lag = from_seconds(machine_.clock_step);
  if (const auto decision = tuner_.decide(seen_)) resize(*decision);
  patience_ = tuner_.patience();
  for (; !benched_.empty() && live() - benched_.size() < tuner_.most_working();
       benched_.pop_back()) {
    idle_.push_back(benched_.back());
  }

  watched_closely_ = seen_.activity.arrived > 0 || !queue_.empty() || !benched_.empty();
  next_tick_ =
      timer(watched_closely_ ? to_seconds(kTunerTick) * (1 + weather_.uniform() / 5) : 0.05);
  seen_.activity = {};
  seen_.peak_busy = seen_.busy;
}

void SimulatedPool::resize(const Decision& decision) {
  const bool grows = decision.workers > std::exchange(target_, decision.workers);
  while (live() < target_) idle_.emplace_front();
  while (live() > target_ && !benched_.empty()) retire_one(benched_);
  while (live() > target_ && !idle_.empty()) retire_one(idle_);

  const double age = now_ - load_began_;
  story_ += std::to_string(std::lround(age * 1000)) + " ms: " + std::to_string(target_) + " ";
  story_.append(text_of(decision.reason).name).append("; ");
  ++report_.resizes;
  report_.ceiling_cuts += text_of(decision.reason).name == "ceiling" ? 1 : 0;
  if (grows != std::exchange(grew_last_, grows) && age > 2) ++report_.turns;
  report_.peak_workers = std::max(report_.peak_workers, target_);
  report_.fewest_workers = std::min(report_.fewest_workers, target_);
}

}  // namespace tidepool::core::simulation
