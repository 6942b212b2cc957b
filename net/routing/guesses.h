#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/os/mutex.h"
#include "core/time.h"
#include "net/cidr.h"

namespace tidepool::net {

// Slows wrong secrets by the address they come from, across connections. Each adds to the address's
// debt, which the passing of time pays off. Any thread may use it.
class Guesses {
 public:
  static constexpr std::chrono::milliseconds kCost{500};
  static constexpr std::chrono::seconds kMostDebt{10};

  Guesses();

  // Whether its debt is so large that its secrets are not to be looked at.
  bool is_barred(const IpAddress& address, core::Instant now) const;

  // Returns when its debt will have been paid.
  core::Instant count_wrong(const IpAddress& address, core::Instant now);

 private:
  struct Debtor {
    IpAddress network;
    core::Instant clear_at;
  };

  static constexpr std::size_t kPlaces = 4096;

  std::size_t place_of(const IpAddress& network) const;

  const std::uint64_t salt_;  // So that nobody can choose an address that displaces another.
  mutable os::Mutex mutex_;
  std::vector<Debtor> debtors_ TIDEPOOL_GUARDED_BY(mutex_);  // Empty until the first.
};

}  // namespace tidepool::net
