#include "core/tuner/knee_search.h"

#include <cmath>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFewestWorthTesting = 4;
constexpr double kSwollenRun = 1.8;
constexpr double kSwollenResidence = 3;  // Looser: it is overstated while the pool grows.
constexpr double kPileUp = 6;            // Workers for each one that seems to be needed.
constexpr double kFirstStep = 1.5;
constexpr double kProbeStep = 1.2;
constexpr double kConfirmingStep = 1.35;
constexpr double kHeadroom = 1.15;
constexpr double kSameThroughput = 0.7;  // Loose: the rate to keep was measured in a hurry.
constexpr double kSurge = 4;
constexpr double kSurgeSeconds = 0.12;  // Longer than a single burst looks like one.
constexpr Duration kFirstProbe = 1s;
constexpr Duration kRarestProbe = 16s;

std::size_t round_up(double workers) { return static_cast<std::size_t>(std::ceil(workers)); }

bool differ(double a, double b) { return a > 1.3 * b || b > 1.3 * a; }

}  // namespace

std::optional<Decision> KneeSearch::decide(const Snapshot& now, const History& history) {
  if (now.backlog > 0) last_backlog_ = now.time;
  if (knee_known_) forget_the_knee_in_a_surge(now, history);
  if (in_phase_.completed > 0 || now.activity.completed > 0) in_phase_ += now.activity;
  if (phase_ == Phase::trying_fewer && cut_has_failed(history)) return restore(base_);
  if (phase_ == Phase::watching || (phase_ == Phase::suspecting && !knee_known_)) {
    update_references(history);
    watch_for_overtaking(now.activity);
    const Phase next = run_times_swollen(now, history) ? Phase::suspecting : Phase::watching;
    if (next != phase_) enter(next);
    if (next == Phase::watching) return std::nullopt;
    if (const auto cut = cut_short_a_pile_up(now, history)) return cut;
  }
  const auto level = measure(now);
  if (!level) return std::nullopt;
  if (phase_ == Phase::trying_more) return after_more(now, *level);
  if (phase_ == Phase::trying_fewer) return after_fewer(now, *level);
  return after_baseline(now, *level);
}

void KneeSearch::start_over() {
  held_.reset();
  if (in_charge()) enter(Phase::suspecting);
}

// Arrivals that stay far above anything seen at the knee are another load. Probing would find that
// out too, but slowly, on the few workers that the old load left.
void KneeSearch::forget_the_knee_in_a_surge(const Snapshot& now, const History& history) {
  const double usual = std::max(base_.rate, base_.arrival_rate);
  surge_ += now.activity;
  if (history.last(50ms).arrival_rate() < kSurge * usual) surge_ = {};
  // Clients that each answer a reply with a request can arrive together too, but add no backlog.
  const double unserved = surge_.arrived - surge_.completed;
  if (surge_.seconds < kSurgeSeconds || unserved < kSurge * base_.busy) return;
  const Activity recent = history.last_completions(4);
  release({.busy = recent.mean_busy(),
           .rate = recent.completed / recent.seconds,
           .mean_run = recent.mean_run()});
}

void KneeSearch::update_references(const History& history) {
  const Activity recent = history.last_completions(32);
  if (usual_run_ == 0) usual_run_ = recent.mean_run();
  if (usual_residence_ == 0 && recent.completed >= 4) usual_residence_ = recent.residence();

  // A load that has turned much faster is a new load.
  if (recent.completed >= 32 && 3 * recent.mean_run() < usual_run_) {
    usual_run_ = recent.mean_run();
    usual_residence_ = recent.residence();
  }

  // How long tasks took to fail says nothing of how long they should take.
  if (recent.completed >= 8 && recent.succeeded == 0) failing_ = true;
  if (failing_ && 2 * recent.succeeded > recent.completed) recovered_ = true;
}

// When a task overtakes older ones, the first to finish were just the short ones of a varied load.
void KneeSearch::watch_for_overtaking(const Activity& tick) {
  if (phase_ != Phase::suspecting || tick.completed == 0) return;
  if (tick.shortest_run < 0.6 * longest_wait_in_line_) {
    overtaken_ = true;
    usual_run_ = std::max(usual_run_, usual_residence_);
  }
  longest_wait_in_line_ = std::max(longest_wait_in_line_, tick.shortest_run);
}

bool KneeSearch::run_times_swollen(const Snapshot& now, const History& history) const {
  if (now.peak_busy < kFewestWorthTesting || now.workers <= now.min_workers) return false;
  if (recovered_ && now.backlog > 0) return true;

  // In a queue for a resource nobody gets through quickly, whereas a mix of short and long tasks
  // still has short ones.
  Activity recent = history.last_completions(3);
  if (phase_ == Phase::suspecting) recent += measured_;
  if (recent.completed >= 3 && recent.shortest_run > kSwollenRun * usual_run_) return true;

  // That misses a resource that only some tasks use, or that serves them unfairly.
  const Activity longer = history.last_completions(8, 2 * recent.mean_run());
  return now.backlog > 0 && usual_residence_ > 0 &&
         longer.residence() > kSwollenResidence * usual_residence_;
}

// Tasks that started together and finish one by one, each later than the last, are in line for
// something. Measuring that properly would take several passes through the whole line.
std::optional<Decision> KneeSearch::cut_short_a_pile_up(const Snapshot& now,
                                                        const History& history) {
  const Activity& span = in_phase_;
  // After this many, tasks that merely vary in length would have overtaken each other.
  const double telling = std::max(16.0, std::sqrt(10 * static_cast<double>(now.busy)));
  if (overtaken_ || now.activity.completed == 0 || span.completed < telling ||
      span.seconds < 6 * usual_run_) {
    return std::nullopt;
  }
  const double rate = (span.completed - now.activity.completed) / span.seconds;
  const double knee = rate * usual_run_;
  const bool each_later = history.last_completions(4).shortest_run > 1.3 * span.mean_run();
  if (!each_later || kPileUp * knee > static_cast<double>(now.busy)) return std::nullopt;

  base_ = {now.workers, span.mean_busy(), rate, span.mean_run(), 0, span.arrival_rate()};
  enter(Phase::trying_fewer);
  piled_up_ = true;
  return Decision{round_up(2 * knee), Reason::no_gain};
}

// A line keeps its pace as it shortens.
bool KneeSearch::cut_has_failed(const History& history) const {
  const Activity recent = history.last_completions(16, 2 * usual_run_);
  const double seconds = recent.seconds + history.seconds_without_completion();
  return piled_up_ && recent.completed < 0.4 * base_.rate * seconds;
}

// Waiting in line adds the same to every run time, which hides how much the work itself varies.
double KneeSearch::noise(const Activity& span) const {
  const double swelling = usual_run_ > 0 ? span.mean_run() / usual_run_ : 1;
  return std::max(span.variability(), std::min(span.variability() * swelling * swelling, 1.0));
}

std::optional<KneeSearch::Level> KneeSearch::measure(const Snapshot& now) {
  if (!settled_) {
    if (now.busy <= now.workers) settling_completions_ += now.activity.completed;
    settled_ = now.activity.completed > 0 && settling_completions_ >= static_cast<double>(now.busy);
    return std::nullopt;
  }
  measured_ += now.activity;
  if (now.activity.completed == 0) return std::nullopt;

  // Varied run times need more samples. Before a knee is known, requests may be waiting on the
  // answer, so a rougher one will do.
  const Activity& span = measured_;
  const bool hurried = !knee_known_ && phase_ != Phase::trying_fewer;
  const bool big_steps = phase_ != Phase::trying_fewer && now.workers <= 4;
  const double wanted = std::clamp((hurried || big_steps ? 150 : 500) * noise(span), 12.0, 1000.0);
  const bool overdue = hurried && span.seconds > std::max(1.0, 4 * span.mean_run());
  if (span.completed < (overdue ? 12 : wanted)) return std::nullopt;
  const double cycles = hurried ? 0 : std::min(4 * span.mean_run(), 8 * usual_run_);
  if (span.seconds < std::max({0.05, span.mean_run(), cycles})) return std::nullopt;

  // Tasks that start together finish together, which makes counting them in a short span coarse.
  // Their run times say the same more exactly, unless some tasks are being left behind.
  const double per_task = differ(span.residence(), span.mean_run()) && span.variability() > 0.01
                              ? span.residence()
                              : std::max(span.mean_run(), span.residence() / 2);
  // Failing faster is no gain, unless failing is all that these tasks do.
  const double useful = span.succeeded > 0 ? span.succeeded / span.completed : 1;
  const Level level{now.workers,     span.mean_busy(),   useful * span.mean_busy() / per_task,
                    span.mean_run(), span.variability(), span.arrival_rate()};
  measured_ = {};
  return level;
}

std::optional<Decision> KneeSearch::after_baseline(const Snapshot& now, const Level& level) {
  if (phase_ == Phase::holding) {
    if (now.time - last_backlog_ > kFirstProbe + from_seconds(level.mean_run)) {
      release(level);
      return std::nullopt;
    }
    if (!held_) held_ = level;
    if (differ(level.residence(), held_->residence()) ||
        differ(1 + level.variability, 1 + held_->variability)) {
      held_.reset();
    } else if (now.time < next_probe_) {
      return std::nullopt;
    }
  }
  base_ = level;
  confirming_ = false;
  if (now.backlog > 0 && now.workers < now.max_workers) {
    return try_more(knee_known_ ? kProbeStep : kFirstStep, now.workers);
  }
  if (!held_) return try_fewer(now, level);
  hold(now);
  return std::nullopt;
}

std::optional<Decision> KneeSearch::after_more(const Snapshot& now, const Level& level) {
  const double added = level.busy / base_.busy - 1;
  const bool gained = added > 0.05 && level.rate / base_.rate - 1 > added / 2;
  if (gained && knee_known_ && !confirming_ && now.workers < now.max_workers) {
    confirming_ = true;
    first_probe_ = now.workers;
    return try_more(kConfirmingStep, now.workers);
  }
  if (gained) {
    release(level);
    return std::nullopt;
  }
  if (!held_) return try_fewer(now, base_);
  if (level.rate > 1.15 * base_.rate) probe_interval_ = {};  // Too close to call.
  hold(now);
  if (confirming_ && level.rate > 1.08 * base_.rate) return Decision{first_probe_, Reason::knee};
  return Decision{base_.workers, Reason::no_gain};
}

std::optional<Decision> KneeSearch::after_fewer(const Snapshot& now, const Level& level) {
  if (level.rate >= kSameThroughput * base_.rate && level.residence() < 0.8 * base_.residence()) {
    base_.rate = std::max(base_.rate, level.rate);
    if (level.rate >= 0.95 * base_.rate || now.workers > now.min_workers)
      return try_fewer(now, level);
  }
  // Below the knee nothing waits, so this run time gives the workers that the old rate needs.
  const double knee = base_.rate * level.residence();
  if (knee > 0.85 * base_.busy) return restore(level);
  probe_interval_ = {};
  hold(now);
  return Decision{round_up(kHeadroom * knee), Reason::knee};
}

Decision KneeSearch::try_more(double factor, std::size_t above) {
  enter(Phase::trying_more);
  const auto scaled = std::lround(factor * static_cast<double>(base_.workers));
  return {std::max(static_cast<std::size_t>(scaled), above + 1), Reason::probe};
}

std::optional<Decision> KneeSearch::try_fewer(const Snapshot& now, const Level& from) {
  if (now.workers <= now.min_workers) {
    probe_interval_ = {};
    hold(now);
    return std::nullopt;
  }
  // The first cut is a guess. Once one has cost nothing, the knee may be far below.
  const double divisor = phase_ == Phase::trying_fewer ? 3 : 2;
  enter(Phase::trying_fewer);
  return Decision{std::min(round_up(from.busy / divisor), now.workers - 1), Reason::no_gain};
}

Decision KneeSearch::restore(Level level) {
  const std::size_t workers = base_.workers;
  release(level);
  return {workers, Reason::restore};
}

void KneeSearch::hold(const Snapshot& now) {
  enter(Phase::holding);
  knee_known_ = true;
  probe_interval_ = std::clamp(2 * probe_interval_, kFirstProbe, kRarestProbe);
  next_probe_ = now.time + std::max(probe_interval_, from_seconds(4 * base_.mean_run));
}

void KneeSearch::release(const Level& level) {
  *this = {};
  usual_run_ = level.mean_run;
  usual_residence_ = level.residence();
}

void KneeSearch::enter(Phase phase) {
  phase_ = phase;
  settling_completions_ = 0;
  settled_ = false;
  measured_ = in_phase_ = {};
  longest_wait_in_line_ = 0;
  overtaken_ = piled_up_ = false;
}

}  // namespace tidepool::core
