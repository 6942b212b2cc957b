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

// Workers must add this much goodput to be worth their memory and connections.
constexpr double kWorthwhile = 0.03;

// Tasks mostly wait if goodput rises with this power of the busy workers. By the same law, the best
// size is then about a long stride away, or more.
constexpr double kProportional = 0.7;

// By the same law, tasks take about twice as long at the best size as they do alone.
constexpr double kSwollen = 3;

// A shared machine's own speed wanders by up to this much. Twice that means another load.
constexpr double kDrift = 0.25;

// The rest between rounds doubles. A trial may lose a third of the goodput for a quarter of a
// second, or have to set workers up again: each about 2% of the time at most.
constexpr double kShortestRest = 4;
constexpr double kLongestRest = 16;
constexpr double kRestFactor = 50;

// Longer than the gaps within a bursty load.
constexpr Duration kForgetAfter = 3s;

}  // namespace

std::optional<Decision> Search::decide(const Snapshot& now, const Recent& recent, bool surging,
                                       std::size_t most) {
  // A limit lapses when nothing presses on it, and the rest of what is known when the load ends.
  if (now.time - last_in_use_ > kForgetAfter) forget(now, false);
  if (now.backlog > 0 || now.peak_busy >= (crowded_ ? limit_ : 1)) last_in_use_ = now.time;

  // The clients prove not to wait for their replies, so the cut only delays them.
  if (trial_ == Trial::fewer && surging && !crowded_) return go_home(now, recent);
  // Urgent growth has overtaken the trial, so the load is no longer the one measured.
  if (trial_ == Trial::more && now.workers > limit_) trial_ = Trial::none;

  const auto reading = gauge_.measure(now, recent.fills_the_cpu());
  if (!reading) return std::nullopt;
  if (reading->steady) quickest_run_ = std::min(quickest_run_, reading->run_time());
  const Moment at{now, recent, *reading, reading->queued && now.workers < most};
  if (trial_ == Trial::none) return at_home(at);
  return trial_ == Trial::more ? after_more(at) : after_fewer(at);
}

std::optional<Decision> Search::at_home(const Moment& at) {
  const Reading& reading = at.reading;
  if (!crowded_ && at.may_grow && !at.recent.fills_the_cpu()) return climb(at);
  if (!reading.complete) return std::nullopt;

  const Reading before = home_.value_or(reading);
  const double gain = reading.gain_over(before), growth = reading.growth_from(before);
  const double noise = reading.noise_against(before);
  if (!crowded_ && before.busy >= 1 && growth > 2 * kDrift && gain < -kDrift - 2 * noise) {
    has_slowed_ = true;  // More workers get less done.
    begin_round(Trial::fewer);
  } else if (!reading.is_saturated()) {
    if (growth <= 0 || gain >= 0 || before.busy < 1) home_ = reading;
    if (!crowded_) limit_ = 0;
    return std::nullopt;
  } else if (!home_ || (!crowded_ && reading.queued && !before.queued)) {
    begin_round(home_ ? Trial::more : Trial::fewer);
  } else if (reading.distance_from(before) > 2 * kDrift + noise) {
    // Once may be a stall. Twice is another load, of which nothing is known.
    if (std::exchange(has_strayed_, true)) forget(at.now, gain < 0);
    return std::nullopt;
  }
  has_strayed_ = false;
  if (!is_trial_due(at.now, at.recent)) return std::nullopt;
  home_ = reading;
  return try_next(at, kStride);
}

// With no sign of crowding a cut is a long shot, so it waits until it costs little in comparison.
bool Search::is_trial_due(const Snapshot& now, const Recent& recent) const {
  if (now.time < next_round_) return false;
  if (next_ == Trial::more || crowded_ || has_slowed_ || recent.fills_the_cpu()) return true;
  const double runs = std::min(kRestFactor * recent.mean_run(), kLongestRest);
  return to_seconds(now.time - began_) >= runs + kRestFactor * recent.mean_setup();
}

// All the evidence is that tasks only wait, so a rough reading will do.
std::optional<Decision> Search::climb(const Moment& at) {
  home_ = at.reading;
  begin_round(Trial::more);
  return try_next(at, kLongStride);
}

std::optional<Decision> Search::after_more(const Moment& at) {
  const Reading& reading = at.reading;
  const double growth = reading.growth_from(*home_);
  const double gain = reading.gain_over(*home_), noise = reading.noise_against(*home_);

  // What was believed before has some benefit of the doubt.
  const double doubt = crowded_ || at.recent.fills_the_cpu() ? -noise : std::min(noise, growth / 4);
  const bool proportional = gain > kWorthwhile && gain + doubt >= kProportional * growth;
  if (proportional || (!crowded_ && !reading.is_saturated())) {
    crowded_ = false;
    trial_ = Trial::none;
    limit_ = reading.workers;
    return at.may_grow ? climb(at) : std::nullopt;
  }
  if (!reading.complete) return std::nullopt;

  // A pool that has cleared its backlog, or has hardly grown, has shown nothing and stays as it is.
  const bool grew = growth > std::log(kStride) / 2;
  crowded_ = crowded_ || grew;
  const bool stays = !reading.is_saturated() || !crowded_;
  if (stays) home_ = reading;
  if (stays || !grew || (home_->complete && gain <= kWorthwhile + noise)) {
    return go_home(at.now, at.recent);
  }

  // A rough reading is nothing to go back to, so the search goes on from here, either way.
  const bool overshot = home_->steady && gain + noise < kProportional / 2 * growth;
  if (!home_->complete && overshot) next_ = Trial::fewer;
  home_ = reading;
  return try_next(at, kStride);
}

std::optional<Decision> Search::after_fewer(const Moment& at) {
  const Reading& reading = at.reading;
  // A cut has cost no more than the CPU that it left unused. Any more is the machine's own drift.
  const Activity& since = at.recent.since_resize();
  const double surely_used = std::max(since.cpu_seconds - to_seconds(at.now.cpu_lag), 1e-6);
  const double most_loss = std::max(std::log(at.now.cpu.cores * since.seconds / surely_used), 0.0);
  const double loss = std::min(home_->gain_over(reading), most_loss);
  const double noise = reading.noise_against(*home_);
  const double worst_loss = std::min(loss + noise, most_loss);
  if (!reading.complete && loss < kDrift + 2 * noise) return std::nullopt;

  // Fewer workers have the benefit of the doubt while they still wait for each other or for a core.
  const bool swollen = reading.run_time() > kSwollen * quickest_run_;
  const bool costly = loss > kWorthwhile + (swollen || at.recent.fills_the_cpu() ? noise : 0);
  const bool unclear = worst_loss > kProportional * home_->growth_from(reading);
  if (costly || unclear) return go_home(at.now, at.recent);

  crowded_ = true;
  if (rest_ == 0) tries_ = 2;
  home_ = reading;
  home_->goodput *= std::exp(std::max(loss, 0.0) / 2);  // Or small losses could add up.
  return try_next(at, swollen || worst_loss < 2 * kWorthwhile ? kLongStride : kStride);
}

std::optional<Decision> Search::try_next(const Moment& at, double stride) {
  const Snapshot& now = at.now;
  trial_ = next_;
  if (trial_ == Trial::more) {
    limit_ = static_cast<std::size_t>(std::ceil(static_cast<double>(now.workers) * stride));
    return at.reading.queued ? std::nullopt : std::optional(go_home(now, at.recent));
  }
  // It takes a worker to use a core.
  const double cores = std::ceil(std::min(at.recent.usage().cores_used(), now.cpu.cores));
  const double in_use = at.reading.queued ? static_cast<double>(now.workers) : at.reading.busy;
  const double fewer = std::max(std::round(in_use / stride), cores);
  limit_ = std::max(static_cast<std::size_t>(fewer), now.min_workers);
  if (limit_ >= now.workers) return go_home(now, at.recent);
  return Decision{limit_, at.recent.fills_the_cpu() ? Reason::cpu : Reason::no_gain};
}

Decision Search::go_home(const Snapshot& now, const Recent& recent) {
  next_ = trial_ == Trial::more ? Trial::fewer : Trial::more;
  trial_ = Trial::none;
  limit_ = home_->workers;
  if (--tries_ <= 0) {
    rest_ = crowded_ ? std::clamp(2 * rest_, kShortestRest, kLongestRest) : kLongestRest;
    const double cost = recent.mean_setup() + (crowded_ ? 0 : recent.mean_run());
    next_round_ = now.time + from_seconds(std::max(rest_, kRestFactor * cost));
  }
  return {limit_, limit_ > now.workers ? Reason::restore : Reason::knee};
}

void Search::forget(const Snapshot& now, bool has_slowed) {
  *this = {};
  has_slowed_ = has_slowed;
  began_ = last_in_use_ = now.time;
}

// A new load has both directions tried. After that, each round tries one.
void Search::begin_round(Trial first) {
  next_ = first;
  tries_ = 2;
  rest_ = 0;
  next_round_ = {};
}

}  // namespace tidepool::core
