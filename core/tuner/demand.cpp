#include "core/tuner/demand.h"

#include <algorithm>
#include <cmath>

namespace tidepool::core {
namespace {

// A tick adds an eighth, or twelve: enough to keep up with 2,400 new requests a second. A step that
// crosses a ceiling fails up to that many requests.
constexpr double kStep = 0.125;
constexpr double kLeastStep = 12;

// A coarse timer makes ticks this much longer, and urgent steps make up for it.
constexpr double kLongestTick = 3;

// Set-ups are often connections, of which there are only so many, so few are begun at once. Slow
// ones would then take minutes, so their number may double the pool in this many seconds.
constexpr double kLeastSetups = 4;
constexpr double kDoublingSeconds = 0.5;

// A backlog that will be gone within this many set-ups earns no workers, which would then be idle.
constexpr double kSoonSetups = 4;

// A backlog that the pool works off this soon is not worth the wake of another thread.
constexpr double kBriefSeconds = 0.001;

// While nothing finishes, a pool gains this many workers a second. Any faster, and tasks of a tenth
// of a second would all be running before the first could be measured.
constexpr double kBlindGrowth = 1200;

// An idle worker is kept through the gaps between a person's or a poller's requests, and for so
// long that setting it up again takes a thirtieth of the time at most.
constexpr double kIdleSeconds = 3;
constexpr double kIdleSetups = 30;

// Random arrivals vary by the root of their number. Twice that covers nearly every peak.
double with_headroom(std::size_t requests) {
  return static_cast<double>(requests) + 2 * std::sqrt(requests);
}

double least_step(const Snapshot& now) {
  const double seconds = std::max(now.activity.seconds, to_seconds(now.cpu_lag));
  return kLeastStep * std::clamp(seconds / to_seconds(kTunerTick), 1.0, kLongestTick);
}

}  // namespace

void Demand::observe(const Snapshot& now, const Recent& recent) {
  const Activity& tick = now.activity;
  // A backlog beside workers that were mostly idle is new, however long the tick was.
  const bool waited = now.backlog > 0 && tick.mean_busy() > static_cast<double>(now.workers) / 2;
  if (!waited || recent.since_resize().seconds <= tick.seconds) waited_seconds_ = 0;
  if (waited) waited_seconds_ += tick.seconds * static_cast<double>(now.backlog);

  const std::size_t in_pool = std::max(now.peak_busy, now.busy + now.backlog);
  records_ = waited && in_pool > std::ranges::max(peaks_) ? records_ + 1 : 0;
  peaks_[slot_] = std::max(peaks_[slot_], in_pool);
  needed_ = now.workers;
  if (now.time >= slot_end_) start_next_slot(now, recent);
}

void Demand::start_next_slot(const Snapshot& now, const Recent& recent) {
  const std::size_t peak = std::ranges::max(peaks_);
  slot_ = (slot_ + 1) % peaks_.size();
  peaks_[slot_] = now.busy + now.backlog;
  const double kept_for = std::max(kIdleSeconds, kIdleSetups * recent.mean_setup());
  slot_end_ = now.time + from_seconds(kept_for / static_cast<double>(peaks_.size()));

  // A cut of less than the headroom would soon be taken back.
  const auto keep = peak <= now.min_workers ? 0 : static_cast<std::size_t>(with_headroom(peak));
  if (static_cast<double>(now.workers) > with_headroom(keep)) {
    needed_ = std::max(keep, now.workers / 2);
  }
}

std::size_t Demand::to_add(const Snapshot& now, const Recent& recent) const {
  const auto workers = static_cast<double>(now.workers);
  const double setup = recent.mean_setup(), lag = to_seconds(now.cpu_lag);
  const bool soon_gone =
      recent.usage().drain_rate() * kSoonSetups * setup > static_cast<double>(now.backlog);
  const bool cpu_is_known = std::min(recent.since_resize().seconds, recent.at_work()) >= lag;
  if (waited_seconds_ == 0 || soon_gone || !cpu_is_known) return 0;

  double step = std::max(is_urgent(now, recent) ? least_step(now) : kLeastStep, kStep * workers);
  if (setup > 0 || now.setting_up > 0) {
    const auto unready = static_cast<double>(now.setting_up);
    const double share = std::clamp(setup / kDoublingSeconds, kStep, 2.0);
    step = std::max(kLeastSetups, share * (workers - unready)) - unready;
  }
  // A worker is worth starting once requests have waited, between them, as long as that takes.
  if (setup > 0) step = std::min(step, waited_seconds_ / setup);
  step = std::min(step, with_headroom(now.busy + now.backlog) - workers);
  return static_cast<std::size_t>(std::max(step, 0.0));
}

bool Demand::is_urgent(const Snapshot& now, const Recent& recent) const {
  const auto backlog = static_cast<double>(now.backlog);
  if (backlog < recent.usage().goodput() * kBriefSeconds) return false;
  const double workers = std::max(kLeastStep, static_cast<double>(now.workers));
  return backlog <= std::max(workers, least_step(now)) || is_surging() ||
         recent.silence() >= std::max(2 * recent.mean_run(), workers / kBlindGrowth);
}

}  // namespace tidepool::core
