#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/stats/histogram.h"
#include "core/time.h"
#include "service/client/client.h"

namespace tidepool::service {

struct BenchOptions {
  ServerAddress server;
  std::optional<std::string> token;
  std::vector<std::string> requests;  // Sent in rotation.
  std::size_t connections = 16;
  std::size_t depth = 1;       // Closed loop: the requests that each connection keeps unanswered.
  std::optional<double> rate;  // Open loop instead: requests a second over all connections.
  core::Duration length = std::chrono::seconds(5);

  // How long to wait for the connections to open, and at the end for the last replies.
  core::Duration timeout = std::chrono::seconds(60);
};

struct BenchResult {
  double seconds = 0;  // Until the last reply, if that came after the planned end.
  std::uint64_t ok = 0;
  std::uint64_t refused = 0;  // ERR busy, timeout or unavailable.
  std::uint64_t failed = 0;   // Any other ERR.
  std::uint64_t wrong = 0;    // A success with the wrong content, or a reply to nothing.
  std::uint64_t lost = 0;     // Due or sent, and never answered.
  std::string first_error;
  core::Histogram latency;  // Of the ok replies.

  std::uint64_t errors() const { return failed + wrong + lost; }
  double ok_per_second() const { return seconds > 0 ? static_cast<double>(ok) / seconds : 0; }
};

// Loads a server, calling `progress` with the totals once a second. Throws std::runtime_error if
// the connections cannot all be opened.
BenchResult run_bench(const BenchOptions& options,
                      const std::function<void(const BenchResult&)>& progress);

}  // namespace tidepool::service
