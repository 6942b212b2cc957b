#include "core/tuner/tuner.h"

#include <cmath>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr double kCalmBusy = 2;
constexpr double kBurstHeadroom = 1.6;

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
  const Activity latest = history.last(std::max<Duration>(2 * kTunerTick, now.cpu_lag));
  if (uses_much_cpu(now, latest)) return grow_into_spare_cpu(now);

  // Contention takes about one run time to show, so that sets the pace once it is known.
  const double run = history.last_completions(8).mean_run();
  const double pace = run > 0 ? std::clamp(run / 2, 0.009, 0.1) : 0.004;
  const Activity& since = episode_.since_resize;
  if (since.seconds < std::max(pace, to_seconds(now.cpu_lag))) return std::nullopt;
  if (established() && now.activity.completed == 0) return std::nullopt;

  std::size_t workers = now.workers + std::min(now.backlog, now.workers);
  if (run > 0 && episode_.backlog_seconds < 3 * run) {
    // A passing burst earns no more than a margin over what the load needs on average.
    const Activity recent = history.last(200ms);
    const double demand = std::max(recent.arrival_rate() * run, recent.mean_busy());
    workers = std::min(workers, static_cast<std::size_t>(kBurstHeadroom * demand) + 1);
  }
  if (workers <= now.workers) return std::nullopt;
  return Decision{workers, Reason::backlog};
}

std::optional<Decision> Tuner::grow_into_spare_cpu(const Snapshot& now) const {
  if (episode_.since_resize.seconds < to_seconds(kCpuSettlingTime)) return std::nullopt;
  const double used = episode_.history.last(100ms).cores_used();
  if (used <= 0) return std::nullopt;

  // Workers that also block meet at the cores by chance, so filling them takes a few extra.
  const auto workers = static_cast<double>(now.workers);
  const double margin = used < workers / 4 ? 0.1 : 0;
  const double room = workers * std::min(now.cpu.spare / used + margin, 3.0);
  const auto added = std::clamp<std::size_t>(std::lround(room), 1, now.backlog);
  return Decision{now.workers + added, Reason::backlog};
}

}  // namespace tidepool::core
