#include "core/tuner/cpu_limit.h"

#include <cmath>
#include <utility>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// A low-priority thread that wants a full core gets about this much less when others want it too.
constexpr double kLowPriorityShare = 1.0 / 30;

double cpu_per_busy_worker(const Activity& activity) {
  return activity.cores_used() / std::max(activity.mean_busy(), 1.0);
}

}  // namespace

bool uses_much_cpu(const Snapshot& now, const Activity& activity) {
  const double scale = now.low_priority && now.cpu.spare < 0.25 ? kLowPriorityShare : 1;
  return activity.cores_used() >= 0.25 * scale * now.cpu.cores ||
         cpu_per_busy_worker(activity) >= 0.12 * scale;
}

bool is_cpu_limited(const Snapshot& now, const History& history) {
  const Activity recent = history.last(100ms);
  const double worth_having = std::max(0.03 * now.cpu.cores, 0.3 * cpu_per_busy_worker(recent));
  return now.cpu.spare < worth_having && uses_much_cpu(now, recent);
}

std::optional<Decision> CpuTrimmer::decide(const Snapshot& now, const History& history,
                                           bool limited) {
  const double cpu_per_task = history.last_completions(200).cpu_per_task();
  if (!limited) {
    steady_since_ = now.time;
    const std::size_t before = std::exchange(before_cut_, 0);
    if (before == 0 || now.backlog == 0) return std::nullopt;
    rest_ = std::clamp<Duration>(2 * rest_, 2s, 32s);
    rest_until_ = now.time + rest_;
    cpu_per_task_ = cpu_per_task;
    return Decision{before, Reason::restore};
  }

  if (now.busy > now.workers) steady_since_ = now.time;
  const Duration wait = before_cut_ > 0 ? kCpuSettlingTime : 3 * kCpuSettlingTime;
  if (now.time - steady_since_ < wait) return std::nullopt;
  before_cut_ = 0;
  if (now.time < rest_until_ && cpu_per_task < 1.5 * cpu_per_task_) return std::nullopt;

  // One more than the cores covers the gaps between tasks.
  const auto enough =
      std::max(static_cast<std::size_t>(std::ceil(now.cpu.cores)) + 1, now.min_workers);
  const std::size_t in_use = std::min(now.workers, now.peak_busy);
  if (in_use <= enough) return std::nullopt;
  before_cut_ = in_use;
  steady_since_ = now.time;
  return Decision{std::max(in_use * 7 / 10, enough), Reason::cpu};
}

}  // namespace tidepool::core
