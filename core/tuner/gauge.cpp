#include "core/tuner/gauge.h"

#include <algorithm>
#include <utility>

namespace tidepool::core {
namespace {

// A few turns of the scheduler.
constexpr double kSliceSeconds = 0.015;

// Fewer slices or tasks than these can agree by chance, and so seem exact.
constexpr std::size_t kLeastSlices = 3;
constexpr double kLeastTasks = 24;

// A reading is complete when its error is below the least difference that matters. A usable one is
// complete after a fifth of a second, since a shared machine then drifts by more than is gained.
// The rest could not tell half as many workers again from no gain, and go on while that is
// bearable.
constexpr double kPrecise = 0.02;
constexpr double kUsable = 0.1;
constexpr double kUsableSeconds = 0.2;
constexpr std::size_t kMostSlices = 40;

// On a full CPU most requests wait unseen, for the thread that reads them, so it is enough to see a
// backlog this often.
constexpr double kLeastQueuedShare = 0.05;

// Clients take this share of their time at most to turn a reply into the next request.
constexpr double kTurnaround = 0.02;

// Whether the tasks that ended account for the time that workers were busy.
bool is_steady(const Activity& activity) {
  return std::abs(activity.run_seconds - activity.busy_seconds) <=
         2 * kUsable * activity.busy_seconds;
}

}  // namespace

std::optional<Reading> Gauge::measure(const Snapshot& now, bool fills_the_cpu) {
  if (now.workers != workers_ || now.busy > now.workers) *this = {};
  workers_ = now.workers;
  if (!completes_a_slice(now) || slices_.size() < 2) return std::nullopt;

  Activity total;
  for (const Activity& slice : slices_) total.add(slice);
  const auto count = static_cast<double>(slices_.size());
  // A few slices can agree by chance, so one is added that varies as random completions would.
  double squares = total.succeeded / count / 4;
  for (const Activity& slice : slices_) {
    squares += std::pow(slice.succeeded - total.goodput() * slice.seconds, 2);
  }
  const double succeeded = std::max(total.succeeded, 0.5);  // Keeps ratios finite if all fail.
  const double error = std::sqrt(squares * count / (count - 1)) / succeeded;
  const bool steady = is_steady(total);
  const bool sure = count >= kLeastSlices && total.completed >= kLeastTasks && steady &&
                    error <= (total.seconds < kUsableSeconds ? kPrecise : kUsable);

  const Reading reading{
      .workers = workers_,
      .busy = std::max(total.mean_busy(), 1e-3),
      .arrivals = std::max(total.arrived, succeeded) / total.seconds,
      .goodput = succeeded / total.seconds,
      .error = error,
      .steady = steady,
      .complete = sure || count >= kMostSlices,
      .queued = queued_seconds_ > total.seconds * (fills_the_cpu ? kLeastQueuedShare : 0.5),
      .pinned = total.mean_busy() >= (1 - kTurnaround) * static_cast<double>(peak_busy_)};
  if (reading.complete) {
    slices_.clear();
    queued_seconds_ = 0;
    peak_busy_ = 0;
  }
  return reading;
}

// Tasks of one length that start together end together, so a slice has a task for each busy worker
// unless they end evenly. The first only lets the last resize take effect.
bool Gauge::completes_a_slice(const Snapshot& now) {
  slice_.add(now.activity);
  slice_.busy_seconds -= static_cast<double>(now.setting_up) * now.activity.seconds;
  if (settled_ && now.backlog > 0) queued_seconds_ += now.activity.seconds;
  if (settled_) peak_busy_ = std::max(peak_busy_, now.peak_busy);
  const bool enough = slice_.completed >= std::round(slice_.mean_busy()) ||
                      (slice_.completed >= kLeastTasks && is_steady(slice_));
  if (!enough || slice_.seconds < kSliceSeconds || now.activity.completed == 0) return false;

  const Activity slice = std::exchange(slice_, {});
  if (settled_) slices_.push_back(slice);
  // Where workers are replaced all the time, some are always setting up.
  return std::exchange(settled_, settled_ || 4 * now.setting_up < workers_);
}

}  // namespace tidepool::core
