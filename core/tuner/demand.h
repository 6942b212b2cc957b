#pragma once

#include <array>
#include <cstddef>

#include "core/tuner/recent.h"

namespace tidepool::core {

// The size that the requests alone ask for, whether or not more workers would get more done.
class Demand {
 public:
  void observe(const Snapshot& now, const Recent& recent);

  // How many workers to add at this tick for the requests that wait.
  std::size_t to_add(const Snapshot& now, const Recent& recent) const;

  // Whether to add them without measuring first: few are needed, or requests come ever faster, or
  // none finishes so that there is nothing to measure.
  bool is_urgent(const Snapshot& now, const Recent& recent) const;

  // The requests in the pool have set a record two ticks running. Clients that each wait for their
  // reply cannot do that, however they bunch.
  bool is_surging() const { return records_ >= 2; }

  // The size without the workers that have long been idle. It halves at most.
  std::size_t needed() const { return needed_; }

 private:
  void start_next_slot(const Snapshot& now, const Recent& recent);

  std::array<std::size_t, 6> peaks_{};  // Of the requests in the pool, in the latest slots of time.
  std::size_t slot_ = 0;
  Instant slot_end_;
  std::size_t records_ = 0, needed_ = 0;
  double waited_seconds_ = 0;  // By all requests, in this backlog and since the last resize.
};

}  // namespace tidepool::core
