#pragma once

#include <cstddef>
#include <optional>

#include "core/tuner/decision.h"
#include "core/tuner/history.h"
#include "core/tuner/snapshot.h"

namespace tidepool::core {

// Long enough for processor readings, taken over a tenth of a second, to reflect a new size.
inline constexpr std::chrono::milliseconds kCpuSettlingTime{120};

// Whether the pool's own tasks use enough CPU for it to be what limits them.
bool uses_much_cpu(const Snapshot& now, const Activity& activity);

// Whether more workers could only take CPU from others. A pool that mostly blocks is never limited,
// however full the CPU is.
bool is_cpu_limited(const Snapshot& now, const History& history);

// Sheds workers from a CPU-limited pool for as long as the CPU stays full without them.
class CpuTrimmer {
 public:
  std::optional<Decision> decide(const Snapshot& now, const History& history, bool limited);

 private:
  Instant steady_since_;
  std::size_t before_cut_ = 0;  // Non-zero while a cut is on trial.

  // A cut failed. None is tried again until then, or until the tasks' need for CPU changes.
  Instant rest_until_;
  Duration rest_{};
  double cpu_per_task_ = 0;
};

}  // namespace tidepool::core
