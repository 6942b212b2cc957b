#pragma once

#include <cstdint>
#include <string>

namespace tidepool::service {

struct StoreTotals {
  std::uint64_t runs = 0;
  std::uint64_t queued = 0;
  std::uint64_t bytes = 0;             // As max_bytes counts them.
  std::uint64_t unfinished_bytes = 0;  // Of those, the ones that may not be deleted.
};

struct StoreStats {
  StoreTotals totals;
  std::string error;  // Why runs cannot be stored; empty when they can.
};

}  // namespace tidepool::service
