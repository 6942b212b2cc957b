#include "core/tuner/recent.h"

#include <algorithm>
#include <cmath>

namespace tidepool::core {
namespace {

// Three steps of Windows' CPU clock.
constexpr double kRecentSeconds = 0.05;

// A mean over about this many follows a change quickly, and no single task decides it.
constexpr double kRecentTasks = 16;

// A pool may take this much of a full CPU: the scheduler serves threads that mostly sleep first.
// At a low priority they get about a thirtieth of that.
constexpr double kFairShare = 0.25;
constexpr double kLowPriorityShare = kFairShare / 30;

// Less of the CPU than this is within the meter's error.
constexpr double kUnresolved = 0.04;

// Workers beyond the cores meet at them by chance, so it takes this many more to fill them.
constexpr double kCollisions = 0.2;

// Processes that wait for each other in turn leave up to this much of a full CPU idle.
constexpr double kNearlyFull = 0.2;

}  // namespace

void Recent::observe(const Snapshot& now) {
  const Activity& tick = now.activity;
  since_resize_.add(tick);
  runs_.fade(std::exp(-tick.completed / kRecentTasks));
  runs_.add(tick);
  if (tick.setups > 0) {
    setups_.fade(std::exp(-tick.setups / kRecentTasks));
    setups_.add(tick);
  }

  const bool at_work = tick.mean_busy() > 0.5;
  at_work_ = at_work ? at_work_ + tick.seconds : 0;
  silence_ = at_work && tick.completed == 0 ? silence_ + tick.seconds : 0;
  usage_.fade(std::exp(-tick.seconds / kRecentSeconds));
  if (at_work) usage_.add(tick);
  if (!at_work && usage_.seconds < kRecentSeconds / 10) spare_at_rest_ = now.cpu.spare;
  observe_cpu(now);
}

void Recent::observe_cpu(const Snapshot& now) {
  const auto [cores, spare] = now.cpu;
  fills_ = spare < kNearlyFull * cores && spare_at_rest_ - spare > kFairShare * cores;

  const double own = std::max(usage_.cores_used(), 1e-6);
  const double unused = spare > kUnresolved * cores ? spare : 0;
  const double share = cores * (now.low_priority ? kLowPriorityShare : kFairShare);
  const double available = std::clamp(own + unused, share, cores);
  room_ = usage_.mean_busy() * available / own;
  if (available > own && unused > 0) room_ += kCollisions * std::max(room_ - cores, 0.0);
  const auto workers = static_cast<double>(now.workers);
  if (room_ < workers * (1 + 2 * kUnresolved)) room_ = std::min(room_, workers);
}

}  // namespace tidepool::core
