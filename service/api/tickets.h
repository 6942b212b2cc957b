#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/os/mutex.h"
#include "core/time.h"
#include "net/key.h"
#include "net/principal.h"

namespace tidepool::service {

// Secrets that each open one download from one run, so that a link needs no key. Any thread.
class Tickets {
 public:
  static constexpr std::chrono::seconds kLife{60};
  static constexpr std::size_t kMost = 10'000;  // One more voids the oldest.

  std::string issue(std::string run, net::Principal holder, core::Instant now);

  // Uses the ticket up. Gives its holder if it was good for this run.
  std::optional<net::Principal> redeem(std::string_view ticket, std::string_view run,
                                       core::Instant now);

 private:
  struct Grant {
    std::string run;
    net::Principal holder;
    core::Instant expires;
  };

  os::Mutex mutex_;
  std::map<net::Sha256, Grant> grants_ TIDEPOOL_GUARDED_BY(mutex_);
  std::deque<net::Sha256> issued_ TIDEPOOL_GUARDED_BY(mutex_);  // Oldest first, used or not.
};

}  // namespace tidepool::service
