#pragma once

#include <cstddef>
#include <limits>

#include "core/tuner/recent.h"

namespace tidepool::core {

inline constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

// Finds the number of callers above which a downstream refuses them. Bad input fails on any worker
// now and then, but a worker that is one too many fails every time. The pool benches such a worker
// at once, or it would fail the whole backlog before the next tick. One is then let back: if it is
// refused twice more there is a ceiling, and if not, they all go back to work.
class Ceiling {
 public:
  void observe(const Snapshot& now, const Recent& recent);

  // The cap may have been for other work.
  void retry_soon();

  // How many failures in a row are too many for chance.
  std::size_t patience() const;

  // How many workers may work.
  std::size_t cap() const { return cap_; }

  // Until then, the workers over the cap are only benched.
  bool is_confirmed() const { return failed_retries_ >= 2; }

 private:
  void lower(const Snapshot& now);
  void set_cap(std::size_t cap, std::size_t raised_by = 0);

  Activity usual_;
  double benched_seconds_ = 0, no_benching_seconds_ = 0;

  std::size_t cap_ = kNoLimit;
  double age_ = 0;        // Of the cap, in seconds.
  double succeeded_ = 0;  // Under this cap, as is the peak.
  std::size_t peak_busy_ = 0;
  std::size_t raised_by_ = 0;  // By a retry, if nobody has been refused since.
  int failed_retries_ = 0;
};

}  // namespace tidepool::core
