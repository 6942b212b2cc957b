#include "core/stats/pool_recorder.h"

#include <algorithm>
#include <utility>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kResizesKept = 20;
constexpr Duration kTimelineSpan = 5min;
constexpr int kRecentSeconds = 30;

}  // namespace

void PoolRecorder::arrived(std::size_t count, std::size_t queued) {
  tick_.arrived += static_cast<double>(count);
  point_.peak_queued = std::max(point_.peak_queued, queued);
}

void PoolRecorder::postponed(std::size_t count) {
  tick_.arrived = std::max(tick_.arrived - static_cast<double>(count), 0.0);
}

void PoolRecorder::ran(Duration together, std::size_t count, std::size_t succeeded) {
  totals_.run.add(together / static_cast<Duration::rep>(count), count);
  tick_.completed += static_cast<double>(count);
  tick_.succeeded += static_cast<double>(succeeded);
  tick_.run_seconds += to_seconds(together);
}

void PoolRecorder::set_busy(std::size_t busy, Instant now) {
  tick_.busy_seconds += static_cast<double>(busy_) * to_seconds(now - busy_since_);
  busy_since_ = now;
  busy_ = busy;
  tick_peak_busy_ = std::max(tick_peak_busy_, busy);
}

void PoolRecorder::resized(const Resize& resize) {
  ++totals_.decisions[static_cast<std::size_t>(resize.decision.reason)];
  if (totals_.resizes.size() == kResizesKept) totals_.resizes.erase(totals_.resizes.begin());
  totals_.resizes.push_back(resize);
}

void PoolRecorder::set_minimum(std::size_t workers, Instant now) {
  std::vector<Minimum>& minimums = totals_.minimums;
  if (minimums.empty() || minimums.back().workers != workers) minimums.push_back({now, workers});
  while (minimums.size() > 1 && now - minimums[1].time > kTimelineSpan) {
    minimums.erase(minimums.begin());
  }
}

Snapshot PoolRecorder::tick(Instant now, double cpu_seconds, std::size_t workers,
                            std::size_t queued) {
  set_busy(busy_, now);
  Snapshot snapshot{now, std::exchange(tick_, {})};
  snapshot.activity.seconds = to_seconds(now - std::exchange(tick_start_, now));
  snapshot.activity.cpu_seconds = cpu_seconds;
  snapshot.busy = busy_;
  snapshot.peak_busy = std::exchange(tick_peak_busy_, busy_);
  totals_.cpu_seconds += cpu_seconds;

  // A long tick was spent asleep, and what it holds happened at its very end.
  if (second_.arrived + second_.busy_seconds == 0 && snapshot.activity.seconds > 1) {
    second_start_ = now;
  }
  second_.add(snapshot.activity);
  point_.peak_busy = std::max(point_.peak_busy, snapshot.peak_busy);
  point_.peak_queued = std::max(point_.peak_queued, queued);
  if (now - second_start_ >= 1s) close_second(now, workers);
  return snapshot;
}

void PoolRecorder::close_second(Instant now, std::size_t workers) {
  const double seconds = to_seconds(now - std::exchange(second_start_, now));
  const Activity second = std::exchange(second_, {});
  totals_.peak_arrivals_per_second =
      std::max(totals_.peak_arrivals_per_second, second.arrived / seconds);

  point_.time = now;
  point_.workers = workers;
  point_.completed_per_second = second.completed / seconds;
  const auto rate_of = [&](std::uint64_t total, std::uint64_t& before) {
    return static_cast<double>(total - std::exchange(before, total)) / seconds;
  };
  point_.failed_per_second = rate_of(totals_.failed(), failed_before_);
  point_.refused_per_second = rate_of(totals_.refused(), refused_before_);
  point_.wait_p99_seconds = totals_.wait.since(at_second_start_.wait).quantile_seconds(0.99);
  point_.run_p99_seconds = totals_.run.since(at_second_start_.run).quantile_seconds(0.99);
  totals_.timeline.push_back(std::exchange(point_, {}));
  std::erase_if(totals_.timeline, [&](const auto& old) { return now - old.time > kTimelineSpan; });

  at_second_start_ = {totals_.wait, totals_.run};
  if (second.completed > 0 && ++active_seconds_ % kRecentSeconds == 0) {
    older_ = std::exchange(newer_, at_second_start_);
  }
}

PoolStats PoolRecorder::stats() const {
  PoolStats stats = totals_;
  stats.busy = busy_;
  stats.recent_wait = totals_.wait.since(older_.wait);
  stats.recent_run = totals_.run.since(older_.run);
  return stats;
}

}  // namespace tidepool::core
