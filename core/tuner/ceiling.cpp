#include "core/tuner/ceiling.h"

#include <algorithm>
#include <cmath>

namespace tidepool::core {
namespace {

// A streak is too long if bad input would cause it once in this many tasks. The usual share of
// failures is taken over the latest thousand, so it is never known to be less than one in those.
constexpr double kOdds = 1e6;
constexpr double kUsualTasks = 1000;

// Long enough for a refusal to come back, and for a downstream to notice that a caller has left.
constexpr double kAnswerSeconds = 0.1;

// So many successes under a cap show that the failures have stopped.
constexpr double kEnoughSuccesses = 8;

// A retry fails a request, so the rest before the next doubles.
constexpr double kSoonestRetry = 8;
constexpr double kLatestRetry = 128;

// A retry adds one worker, then this many, and then lifts the cap.
constexpr std::size_t kSecondRaise = 4;

// After failures that the size did not cause, as in an outage, nobody is benched for this long. It
// is short, since the ceiling may matter again as soon as the outage ends.
constexpr double kNoBenchingSeconds = 1;

}  // namespace

std::size_t Ceiling::patience() const {
  if (no_benching_seconds_ > 0) return kNoLimit;
  const double share = std::clamp(usual_.lapses / (usual_.succeeded + 1), 1 / kUsualTasks, 0.999);
  return static_cast<std::size_t>(std::lround(std::log(kOdds) / -std::log(share)));
}

void Ceiling::observe(const Snapshot& now, const Recent& recent) {
  const Activity& tick = now.activity;
  usual_.fade(std::exp(-tick.succeeded / kUsualTasks));
  usual_.add(tick);
  no_benching_seconds_ -= tick.seconds;
  age_ += tick.seconds;
  succeeded_ += tick.succeeded;
  peak_busy_ = std::max(peak_busy_, now.peak_busy);

  // At a real ceiling, benching stops the failures within the time that one answer takes.
  const double answer = kAnswerSeconds + recent.mean_setup() + recent.mean_run();
  const bool benched_all = now.benched > 0 && now.workers <= now.min_workers + now.benched;
  benched_seconds_ = now.benched > 0 ? benched_seconds_ + tick.seconds : 0;
  if ((benched_all || benched_seconds_ > answer) && recent.mostly_fails() &&
      tick.failed() > tick.benchings * static_cast<double>(patience())) {
    no_benching_seconds_ = kNoBenchingSeconds;
    usual_ = {};
    return set_cap(kNoLimit);
  }
  if (tick.benchings > 0) return lower(now);
  if (cap_ == kNoLimit) return;

  const bool reached = peak_busy_ >= std::min(cap_, now.max_workers);
  if (!is_confirmed() && !reached && age_ > kSoonestRetry) return set_cap(kNoLimit);

  const double rest = std::min(std::ldexp(kSoonestRetry, failed_retries_ - 2), kLatestRetry);
  const bool due =
      age_ >= (is_confirmed() && raised_by_ == 0 ? rest : answer) && now.setting_up == 0;
  if (!due || !reached || (succeeded_ < kEnoughSuccesses && age_ < kSoonestRetry)) return;
  if (raised_by_ == kSecondRaise || peak_busy_ >= cap_ + kSecondRaise) return set_cap(kNoLimit);
  const std::size_t raise = raised_by_ == 0 ? 1 : kSecondRaise;
  set_cap(cap_ + raise, raise);
}

void Ceiling::retry_soon() {
  if (is_confirmed() && raised_by_ == 0) age_ = kLatestRetry;
}

void Ceiling::lower(const Snapshot& now) {
  // Idle workers may be over the ceiling too, so only those count that ran beside the refused.
  const auto refused = std::min(static_cast<std::size_t>(now.activity.benchings), now.peak_busy);
  const std::size_t served = std::max(now.busy, now.peak_busy - refused);
  if (raised_by_ > 0) {
    ++failed_retries_;
    return set_cap(std::clamp(served, cap_ - raised_by_, cap_ - 1));
  }
  // A refusal under a cap that has stood for a while may be a new ceiling, which has to be
  // confirmed again.
  if (age_ > kAnswerSeconds) failed_retries_ = 0;
  set_cap(std::max(std::min({cap_, served, now.workers - now.benched}), now.min_workers));
}

void Ceiling::set_cap(std::size_t cap, std::size_t raised_by) {
  cap_ = cap;
  age_ = succeeded_ = 0;
  peak_busy_ = 0;
  raised_by_ = raised_by;
  if (cap == kNoLimit) failed_retries_ = 0;
}

}  // namespace tidepool::core
