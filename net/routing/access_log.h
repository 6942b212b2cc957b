#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/os/mutex.h"
#include "net/cidr.h"
#include "net/key.h"
#include "net/rate_limit.h"
#include "net/routing/access.h"

namespace tidepool::net {

// Logs what keys do. Each key has a rate of lines of its own, so that one can neither fill the log
// nor hide another. Any thread.
class AccessLog {
 public:
  static constexpr RateLimit kLines{.per_second = 1, .burst = 100};
  static constexpr std::size_t kMostAddresses = 4096;  // For each key; then they are forgotten.

  // Callers, as Access::name() gives them.
  static constexpr std::string_view kNoKey = "no key";
  static std::string caller_with(const std::string& key) { return "key " + key; }

  // The one that all connections use.
  static AccessLog& shared();

  // Logs only the first use from an address.
  void used(const Key& key, const Endpoint& client);
  void refused(const std::string& caller, std::string_view client, std::string_view why);

  // For a request that was refused. Logs it if the client's key or token is no longer in force.
  void refused_if_shut_out(const Access& access, const ServerSettings& settings,
                           const Endpoint& client, std::string_view request);

  // The name under which a key was last used, which the settings lose when it is removed.
  std::string last_name_of(const Sha256& digest);

 private:
  struct Record {
    // What ends the line, or nothing if it is to be left out.
    std::optional<std::string> admit();

    std::set<IpAddress> addresses;
    core::Instant paid_up;
    std::uint64_t skipped = 0;
  };

  os::Mutex mutex_;
  std::map<std::string, Record> records_ TIDEPOOL_GUARDED_BY(mutex_);  // By caller.
  std::map<Sha256, std::string> names_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::net
