#include "core/tuner/tuner.h"

#include <algorithm>
#include <cmath>

namespace tidepool::core {
namespace {

// Nothing has finished for this many run times, and for longer than a scheduler stalls.
constexpr double kStalledRuns = 4;
constexpr double kStalledSeconds = 0.1;

}  // namespace

std::optional<Decision> Tuner::decide(const Snapshot& now) {
  recent_.observe(now);
  demand_.observe(now, recent_);
  ceiling_.observe(now, recent_);
  if (const auto before = work_.observe(now)) {
    search_.start_over(now, before->mean_busy());
    ceiling_.retry_soon();
  }
  auto decision = choose(now);
  if (!decision) return std::nullopt;
  decision->workers = std::clamp(decision->workers, now.min_workers, now.max_workers);
  if (decision->workers == now.workers) return std::nullopt;
  recent_.resized();
  return decision;
}

std::optional<Decision> Tuner::choose(const Snapshot& now) {
  const std::size_t cap = std::min(ceiling_.cap(), now.max_workers);
  if (now.workers > cap && ceiling_.is_confirmed()) return Decision{cap, Reason::ceiling};
  if (demand_.needed() < now.workers) return Decision{demand_.needed(), Reason::idle};
  if (now.benched > 0) return std::nullopt;

  const double room = std::min(std::round(recent_.room_on_the_cpu()), static_cast<double>(cap));
  std::size_t most = static_cast<std::size_t>(room);
  if (const auto trial = search_.decide(now, recent_, demand_.is_surging(), most)) {
    const std::size_t workers = std::min(trial->workers, std::max(cap, now.workers));
    if (workers != now.workers) return Decision{workers, trial->reason};
  }

  const bool unmeasured =
      !search_.is_binding() && !recent_.fills_the_cpu() && demand_.is_urgent(now, recent_);
  if (!unmeasured) most = std::min(most, search_.limit());
  const std::size_t grown = std::min(now.workers + demand_.to_add(now, recent_), most);
  if (grown > now.workers) {
    const bool doubtful = search_.is_binding() || ceiling_.cap() != kNoLimit;
    return Decision{grown, doubtful ? Reason::probe : Reason::backlog};
  }
  if (is_stalled(now) && now.workers < cap) return Decision{now.workers + 1, Reason::stalled};
  return std::nullopt;
}

// The running tasks may be waiting for the queued ones, so a worker is due whatever else is known.
bool Tuner::is_stalled(const Snapshot& now) const {
  // Tasks that keep the CPU full are more likely long than stuck.
  const bool computing = recent_.room_on_the_cpu() < static_cast<double>(now.workers + 1);
  const double interval = computing ? std::max(1.0, recent_.silence() / 2) : kStalledSeconds;
  return now.backlog > 0 && now.setting_up == 0 && recent_.since_resize().seconds >= interval &&
         recent_.silence() >= std::max(interval, kStalledRuns * recent_.mean_run());
}

}  // namespace tidepool::core
