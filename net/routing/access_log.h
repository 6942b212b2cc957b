#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/os/mutex.h"
#include "net/cidr.h"
#include "net/rate_limit.h"

namespace tidepool::net {

// Logs what keys do. Each key has a rate of lines of its own, so that one can neither fill the log
// nor hide another. Any thread.
class AccessLog {
 public:
  static constexpr RateLimit kLines{.per_second = 1, .burst = 100};
  static constexpr std::size_t kMostAddresses = 4096;  // For each key; then they are forgotten.

  // The one that all connections use.
  static AccessLog& shared();

  // Logs only the first use from an address.
  void used(const std::string& key, const Endpoint& client);
  void refused(const std::string& key, const Endpoint& client, std::string_view why);

 private:
  struct Record {
    // What ends the line, or nothing if it is to be left out.
    std::optional<std::string> admit();

    std::set<IpAddress> addresses;
    core::Instant paid_up;
    std::uint64_t skipped = 0;
  };

  os::Mutex mutex_;
  std::map<std::string, Record> records_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::net
