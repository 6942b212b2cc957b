#include "core/tuner/tuner.h"

#include <cmath>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr double kCalmBusy = 2;
constexpr double kHeadroom = 1.5;
constexpr double kPersistentStep = 1.25;
constexpr double kDrainSeconds = 1;

}  // namespace

std::optional<Decision> Tuner::decide(const Snapshot& now) {
  observe(now);
  auto decision = choose(now);
  if (!decision) return std::nullopt;
  decision->workers = std::clamp(decision->workers, now.min_workers, now.max_workers);
  if (decision->workers == now.workers) return std::nullopt;
  episode_.since_resize = {};
  return decision;
}

void Tuner::observe(const Snapshot& now) {
  episode_.history.add(now.activity);
  episode_.since_resize += now.activity;
  episode_.backlog_seconds = now.backlog > 0 ? episode_.backlog_seconds + now.activity.seconds : 0;

  const bool had_no_backlog = now.time - last_backlog_ >= 100ms;
  if (had_no_backlog && episode_.history.last(50ms).mean_busy() < kCalmBusy) episode_ = {};
  if (now.backlog > 0) last_backlog_ = now.time;
}

std::optional<Decision> Tuner::choose(const Snapshot& now) {
  if (now.min_workers == now.max_workers) return std::nullopt;
  if (const auto shrink = shrinker_.decide(now)) {
    episode_.knee.start_over();
    return shrink;
  }

  const bool cpu_limited = is_cpu_limited(now, episode_.history);
  if (stalled(now, cpu_limited)) return relieve_stall(now, cpu_limited);
  if (const auto trim = episode_.trimmer.decide(now, episode_.history, cpu_limited)) return trim;
  if (cpu_limited) {
    episode_.knee = {};  // Waiting for a core swells run times too.
    return std::nullopt;
  }

  const auto experiment = episode_.knee.decide(now, episode_.history);
  return experiment || episode_.knee.in_charge() ? experiment : grow(now);
}

// Whether tasks have been finishing for long enough that their stopping means something.
bool Tuner::established() const {
  return episode_.history.total().seconds >= 1 && episode_.history.total().completed >= 50;
}

bool Tuner::stalled(const Snapshot& now, bool cpu_limited) const {
  if (now.backlog == 0) return false;
  if (!cpu_limited && !episode_.knee.in_charge() && !established()) return false;
  const double usual = episode_.history.last_completions(8).mean_run();
  const double silence = episode_.history.seconds_without_completion();
  return silence > std::max(cpu_limited ? 1.0 : 0.1, 4 * usual);
}

// The running tasks may be waiting for the queued ones, so keep adding workers. They may as well be
// stuck on a frozen downstream or just be long, so do it slowly.
std::optional<Decision> Tuner::relieve_stall(const Snapshot& now, bool cpu_limited) {
  const double silence = episode_.history.seconds_without_completion();
  const double interval = cpu_limited ? std::max(1.0, silence / 2) : 0.1;
  if (episode_.since_resize.seconds < interval) return std::nullopt;
  episode_.knee.start_over();
  return Decision{now.workers + 1, Reason::stalled};
}

std::optional<Decision> Tuner::grow(const Snapshot& now) const {
  if (now.backlog == 0) return std::nullopt;
  const History& history = episode_.history;
  const bool computing =
      uses_much_cpu(now, history.last(std::max<Duration>(2 * kTunerTick, now.cpu_lag))) ||
      (history.total().seconds >= 0.1 && uses_much_cpu(now, history.last(100ms)));
  const double run = history.last_completions(8).mean_run();
  const std::size_t added = computing ? room_on_the_cpu(now) : next_batch(now, run);

  std::size_t workers = now.workers + std::min(added, now.backlog);
  if (run > 0) workers = std::min(workers, most_worth_having(now, run));
  if (workers <= now.workers) return std::nullopt;
  return Decision{workers, Reason::backlog};
}

// Doubles the pool. Contention takes about one run time to show, so that sets the pace.
std::size_t Tuner::next_batch(const Snapshot& now, double run) const {
  const double pace = run > 0 ? std::clamp(run / 2, 0.009, 0.1) : 0.004;
  if (episode_.since_resize.seconds < std::max(pace, to_seconds(now.cpu_lag))) return 0;

  // Completions that stop short may mean a frozen downstream.
  const Activity recent = episode_.history.last_completions(8);
  const double missed = episode_.history.seconds_without_completion() * recent.completed;
  return established() && missed > 8 * recent.seconds ? 0 : now.workers;
}

// A margin over what the arrivals need, so that a backlog that is already draining earns no more.
// Tasks that have yet to finish can make that too few, so one that persists earns more regardless.
std::size_t Tuner::most_worth_having(const Snapshot& now, double run) const {
  const History& history = episode_.history;
  const double arrivals =
      std::max(history.last(50ms).arrival_rate(), history.last(200ms).arrival_rate());
  const auto backlog = static_cast<double>(now.backlog);
  double workers = run * std::max(kHeadroom * arrivals, arrivals + backlog / kDrainSeconds);

  const double watched = std::min(episode_.since_resize.seconds, episode_.backlog_seconds);
  const Activity recent = history.last(from_seconds(watched / 2));
  const double drained = (recent.completed - recent.arrived) / recent.seconds;
  if (watched >= std::clamp(3 * run, 0.03, 0.1) && drained * kDrainSeconds < backlog) {
    workers = std::max(workers, kPersistentStep * static_cast<double>(now.workers));
  }
  return static_cast<std::size_t>(std::ceil(workers));
}

std::size_t Tuner::room_on_the_cpu(const Snapshot& now) const {
  if (episode_.since_resize.seconds < to_seconds(kCpuSettlingTime)) return 0;
  const double used = episode_.history.last(100ms).cores_used();
  if (used <= 0) return 0;

  // Workers that also block meet at the cores by chance, so filling them takes a few extra.
  const auto workers = static_cast<double>(now.workers);
  const double margin = used < workers / 4 ? 0.1 : 0;
  const double room = workers * std::min(now.cpu.spare / used + margin, 3.0);
  return std::max<std::size_t>(std::lround(room), 1);
}

}  // namespace tidepool::core
