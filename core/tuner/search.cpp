#include "core/tuner/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// The ratio of sizes that a trial compares: enough to show through noise, and it ends within 5% of
// the top of a curve that follows the Universal Scalability Law. A clear trend takes two at once.
constexpr double kStride = 1.5;
constexpr double kLongStride = kStride * kStride;
constexpr double kDescentStride = kLongStride * kStride;

// Workers must add this much goodput to be worth their memory and connections.
constexpr double kWorthwhile = 0.03;

// Tasks mostly wait if goodput rises with this power of the busy workers. By the same law, the best
// size is then about a long stride away, or more.
constexpr double kProportional = 0.7;

// The rest between rounds doubles. A trial may lose a third of the goodput for a quarter of a
// second, or have to set workers up again: each about 2% of the time at most.
constexpr double kShortestRest = 4;
constexpr double kLongestRest = 16;
constexpr double kRestFactor = 50;

// Longer than the gaps within a bursty load.
constexpr Duration kForgetAfter = 3s;

// A cold start has this many workers after one stride, so they are no legacy of other work.
constexpr double kFewWorkers = 5;

// A cut has cost no more than the CPU that it left unused. Any more is the machine's own drift.
double most_loss_from_a_cut(const Snapshot& now, const Recent& recent) {
  const Activity& since = recent.since_resize();
  const double surely_used = std::max(since.cpu_seconds - to_seconds(now.cpu_lag), 1e-6);
  return std::max(std::log(now.cpu.cores * since.seconds / surely_used), 0.0);
}

}  // namespace

std::optional<Decision> Search::decide(const Snapshot& now, const Recent& recent, bool surging,
                                       std::size_t most) {
  // What is known lapses when the load ends.
  if (now.time - last_in_use_ > kForgetAfter) forget(now, Belief::waiting);
  if (now.backlog > 0 || now.peak_busy > 0) last_in_use_ = now.time;

  // The clients prove not to wait for their replies, so the cut only delays them.
  if (is_cutting() && surging && !is_crowded()) return go_home(now, recent);
  // Urgent growth has overtaken the trial, so the load is no longer the one measured.
  if (state_ == State::trying_more && now.workers > limit_) state_ = State::at_home;

  const auto reading = gauge_.measure(now, recent.fills_the_cpu());
  if (!reading) return std::nullopt;
  const Moment at{now, recent, *reading, reading->queued && now.workers < most};
  switch (state_) {
    case State::trying_more:
      return after_more(at);
    case State::trying_fewer:
      return after_fewer(at);
    case State::descending:
      return after_descent(at);
    default:
      return at_home(at);
  }
}

void Search::start_over(const Snapshot& now, double busy_before) {
  forget(now, busy_before > kFewWorkers ? Belief::oversized : Belief::waiting);
}

std::optional<Decision> Search::at_home(const Moment& at) {
  const Reading& reading = at.reading;
  if (belief_ == Belief::waiting && at.may_grow && !at.recent.fills_the_cpu()) return climb(at);
  if (!reading.complete) return std::nullopt;

  const bool is_held_by_the_cpu = belief_ == Belief::oversized && at.recent.fills_the_cpu();
  if (!reading.is_saturated() && !is_held_by_the_cpu) {
    home_ = reading;
    return std::nullopt;
  }
  if (!home_) {
    begin_round(State::trying_fewer);
  } else if (const Reading before = *home_;
             reading.distance_from(before) > 2 * kDrift + reading.noise_against(before)) {
    // Once may be a stall. Twice is another load, of which nothing is known.
    const bool has_slowed =
        reading.gain_over(before) < kProportional * std::max(reading.growth_from(before), 0.0);
    if (std::exchange(has_strayed_, true)) start_over(at.now, has_slowed ? before.busy : 0);
    return std::nullopt;
  }
  has_strayed_ = false;
  if (!is_trial_due(at.now, at.recent)) return std::nullopt;
  home_ = reading;
  return try_next(at);
}

std::optional<Decision> Search::after_more(const Moment& at) {
  const Reading& reading = at.reading;
  const double growth = reading.growth_from(*home_);
  const double gain = reading.gain_over(*home_), noise = reading.noise_against(*home_);

  // What was believed before has some benefit of the doubt.
  const bool doubted = is_crowded() || at.recent.fills_the_cpu();
  const double doubt = doubted ? -noise : std::min(noise, growth / 4);
  const bool proportional = gain > kWorthwhile && gain + doubt >= kProportional * growth;
  if (proportional) {
    belief_ = Belief::waiting;
    state_ = State::at_home;
    limit_ = reading.workers;
    return at.may_grow ? climb(at) : std::nullopt;
  }
  if (!reading.complete) return std::nullopt;

  // A pool that has hardly grown has shown nothing.
  if (growth > std::log(kStride) / 2) belief_ = Belief::crowded;
  if (!reading.is_saturated() || !is_crowded() ||
      (home_->complete && gain <= kWorthwhile + noise)) {
    return go_home(at.now, at.recent);
  }

  // A rough reading is nothing to go back to, so the search goes on from here, either way.
  const bool overshot = home_->steady && gain + noise < kProportional / 2 * growth;
  const bool turns_back = overshot && !home_->complete;
  home_ = reading;
  if (!turns_back) return try_more(at, kStride);
  return cut(at, at.recent.fills_the_cpu() ? State::trying_fewer : State::descending, kStride);
}

std::optional<Decision> Search::after_fewer(const Moment& at) {
  const Reading& reading = at.reading;
  const double most_loss = most_loss_from_a_cut(at.now, at.recent);
  const double loss = std::min(home_->gain_over(reading), most_loss);
  const double noise = reading.noise_against(*home_);
  const double worst_loss = std::min(loss + noise, most_loss);
  if (!reading.complete && loss < kDrift + 2 * noise) return std::nullopt;

  // Fewer workers have the benefit of the doubt while they still wait for a core, unless the CPU
  // that they leave unused bears the loss out.
  const double doubt = at.recent.fills_the_cpu() ? std::min(noise, most_loss - loss) : 0;
  const bool costly = loss > kWorthwhile + doubt;
  const bool unclear = worst_loss > kProportional * home_->growth_from(reading);
  if (costly || unclear) return go_home(at.now, at.recent);

  belief_ = Belief::crowded;
  home_ = reading;
  home_->goodput *= std::exp(std::max(loss, 0.0) / 2);  // Or small losses could add up.
  const bool is_clear = worst_loss < 2 * kWorthwhile;
  return cut(at, State::trying_fewer, is_clear ? kLongStride : kStride);
}

// A small loss cannot be told from the machine's drift, so a descent looks for a large one.
std::optional<Decision> Search::after_descent(const Moment& at) {
  const Reading& reading = at.reading;
  const double loss = std::min(home_->gain_over(reading), most_loss_from_a_cut(at.now, at.recent));
  const double noise = reading.noise_against(*home_);
  const bool has_fallen = loss > kDrift;
  if (!reading.complete && (!reading.steady || std::abs(loss - kDrift) < 2 * noise)) {
    return std::nullopt;
  }
  if (loss <= kWorthwhile + noise) {
    const double best = std::max(home_->goodput, reading.goodput);
    home_ = reading;
    home_->goodput = best;
  }
  if (!has_fallen) belief_ = Belief::crowded;
  if (!has_fallen && fewer(at, kDescentStride) < reading.workers) {
    return cut(at, State::descending, kDescentStride);
  }

  // These workers hardly wait for each other, so their pace tells how many the goodput takes. A
  // stride is added since more of them will wait a little, and that ends the round.
  const double enough = std::round(static_cast<double>(reading.workers) *
                                   std::exp(std::max(loss, 0.0)) * (has_fallen ? kStride : 1));
  if (has_fallen && enough < static_cast<double>(home_->workers)) tries_ = 0;
  home_->workers = std::min(home_->workers, static_cast<std::size_t>(enough));
  home_->busy = std::min(home_->busy, enough);
  return go_home(at.now, at.recent);
}

// All the evidence is that tasks only wait, so a rough reading will do.
std::optional<Decision> Search::climb(const Moment& at) {
  home_ = at.reading;
  begin_round(State::trying_more);
  return try_more(at, kLongStride);
}

std::optional<Decision> Search::try_next(const Moment& at) {
  if (next_trial_ == State::trying_more) return try_more(at, kStride);
  return cut(at, belief_ == Belief::oversized ? State::descending : State::trying_fewer, kStride);
}

std::optional<Decision> Search::try_more(const Moment& at, double stride) {
  state_ = State::trying_more;
  limit_ = static_cast<std::size_t>(std::ceil(static_cast<double>(at.now.workers) * stride));
  return at.reading.queued ? std::nullopt : std::optional(go_home(at.now, at.recent));
}

std::size_t Search::fewer(const Moment& at, double stride) {
  const Snapshot& now = at.now;
  // It takes a worker to use a core.
  const double cores = std::ceil(std::min(at.recent.usage().cores_used(), now.cpu.cores));
  const double in_use = at.reading.queued ? static_cast<double>(now.workers) : at.reading.busy;
  return std::max(static_cast<std::size_t>(std::max(std::round(in_use / stride), cores)),
                  now.min_workers);
}

Decision Search::cut(const Moment& at, State state, double stride) {
  state_ = state;
  limit_ = fewer(at, stride);
  if (limit_ >= at.now.workers) return go_home(at.now, at.recent);
  return {limit_, at.recent.fills_the_cpu() ? Reason::cpu : Reason::no_gain};
}

Decision Search::go_home(const Snapshot& now, const Recent& recent) {
  next_trial_ = state_ == State::trying_more ? State::trying_fewer : State::trying_more;
  state_ = State::at_home;
  if (!is_crowded()) belief_ = Belief::waiting;
  limit_ = home_->workers;
  if (--tries_ <= 0) {
    rest_ = is_crowded() ? std::clamp(2 * rest_, kShortestRest, kLongestRest) : kLongestRest;
    const double cost = recent.mean_setup() + (is_crowded() ? 0 : recent.mean_run());
    next_round_ = now.time + from_seconds(std::max(rest_, kRestFactor * cost));
  }
  return {limit_, limit_ > now.workers ? Reason::restore : Reason::knee};
}

// With no sign of crowding a cut is a long shot, so it waits until it costs little in comparison.
bool Search::is_trial_due(const Snapshot& now, const Recent& recent) const {
  if (now.time < next_round_) return false;
  if (next_trial_ == State::trying_more || belief_ != Belief::waiting || recent.fills_the_cpu()) {
    return true;
  }
  const double runs = std::min(kRestFactor * recent.mean_run(), kLongestRest);
  return to_seconds(now.time - began_) >= runs + kRestFactor * recent.mean_setup();
}

void Search::forget(const Snapshot& now, Belief belief) {
  *this = {};
  belief_ = belief;
  began_ = last_in_use_ = now.time;
}

// A new load has both directions tried. After that, each round tries one.
void Search::begin_round(State first) {
  next_trial_ = first;
  tries_ = 2;
  rest_ = 0;
  next_round_ = {};
}

}  // namespace tidepool::core
