#include "core/tuner/work_watch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/tuner/gauge.h"

namespace tidepool::core {
namespace {

// A window outlasts a stall of the scheduler, and no single task decides it.
constexpr double kWindowSeconds = 0.1;
constexpr double kWindowTasks = 16;

// What is usual is taken over about so many windows, and is known after a quarter of them.
constexpr double kUsualWindows = 16;

// So much of a core is too little to say anything of the tasks.
constexpr double kFewCores = 0.03;

// How far a window is from what was to be expected, as the logarithm of a ratio.
double surprise_of(const Activity& window, const Activity& usual, Duration cpu_lag) {
  const double fewer_tasks =
      std::log(usual.completed / usual.seconds * window.seconds / window.completed);
  const double growth = std::log(window.mean_busy() / usual.mean_busy());
  const double slower = growth + fewer_tasks;  // By Little's law.
  // Tasks that hinder each other slow down with the square of their number, at worst.
  const double time =
      slower - std::clamp(slower, std::min(2 * growth, 0.0), std::max(2 * growth, 0.0));

  const double expected = usual.cores_used() / std::exp(fewer_tasks);
  const double error = to_seconds(cpu_lag) / window.seconds * std::max(std::exp(-fewer_tasks), 1.0);
  const double used =
      std::clamp(expected, window.cores_used() - error, window.cores_used() + error);
  const double cpu = std::log((used + kFewCores) / (expected + kFewCores));
  return std::max(std::abs(time), std::abs(cpu));
}

}  // namespace

std::optional<Activity> WorkWatch::observe(const Snapshot& now) {
  // Set-ups do not say what the work is like.
  if (now.setting_up > 0 || now.activity.setups > 0) window_ = {};
  if (now.setting_up > 0 || now.activity.setups > 0 || now.activity.mean_busy() < 0.5)
    return std::nullopt;
  window_.add(now.activity);
  if (window_.seconds < kWindowSeconds || now.activity.completed == 0 ||
      window_.completed < std::max(kWindowTasks, window_.mean_busy())) {
    return std::nullopt;
  }
  const Activity window = std::exchange(window_, {});
  const double surprise = windows_ > 0 ? surprise_of(window, usual_, now.cpu_lag) : 0;
  const bool is_odd = windows_ >= kUsualWindows / 4 &&
                      surprise > std::hypot(2 * kDrift, 3 * std::sqrt(squares_ / windows_));
  // Once may be a stall. Twice is other work.
  if (is_odd && is_suspicious_) return std::exchange(*this, {}).usual_;
  is_suspicious_ = is_odd;
  if (is_odd) return std::nullopt;

  constexpr double kKept = 1 - 1 / kUsualWindows;
  usual_.fade(kKept);
  usual_.add(window);
  windows_ = kKept * windows_ + 1;
  squares_ = kKept * squares_ + surprise * surprise;
  return std::nullopt;
}

}  // namespace tidepool::core
