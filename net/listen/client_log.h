#pragma once

#include <cstdint>

#include "core/os/mutex.h"
#include "net/rate_limit.h"
#include "net/session/origin.h"

namespace tidepool::net {

// The lines of `log_clients`, at a rate that cannot crowd out the rest of the log. Any thread.
class ClientLog {
 public:
  static constexpr RateLimit kLines{.per_second = 5, .burst = 200};

  void arrived(const Origin& origin, core::Instant now);

 private:
  os::Mutex mutex_;
  core::Instant paid_up_ TIDEPOOL_GUARDED_BY(mutex_);
  core::Instant last_skipped_ TIDEPOOL_GUARDED_BY(mutex_) = core::Instant::min();
  std::uint64_t skipped_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidepool::net
