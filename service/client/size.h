#pragma once

#include <optional>
#include <string>

namespace tidepool::service {

struct SizeQuestion {
  double rate = 0;  // Requests a second.
  double service_ms = 0;
  double wait_ms = 0;
  double percent = 99;              // Of requests, that should wait no longer than wait_ms.
  std::optional<double> cpu_share;  // Of service_ms, that is spent computing.
  double cores = 1;
};

// The smallest fixed pool that meets the question, for a person or as JSON. Both throw UsageError
// if the load is too great for any pool.
std::string size_advice(const SizeQuestion& question);
std::string size_advice_json(const SizeQuestion& question);

}  // namespace tidepool::service
