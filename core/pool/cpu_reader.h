#pragma once

#include <span>

#include "core/pool/worker.h"

namespace tidepool::core {

// Reads the processor time of a pool's workers and their child processes. Belongs to the
// supervising thread.
class CpuReader {
 public:
  // Each thread costs a system call, so a large pool is read less often.
  bool is_due(Instant now) const { return now >= next_reading_; }

  // The seconds that these workers have used since they were last read.
  double read(std::span<Worker* const> workers, Instant now);

  // How long processor time can take to show.
  Duration lag() const { return lag_; }

  // Of all the child processes so far.
  double child_seconds() const { return child_seconds_; }

 private:
  Instant next_reading_;
  Duration lag_{};
  double child_seconds_ = 0;
};

}  // namespace tidepool::core
