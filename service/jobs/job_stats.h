#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/stats/histogram.h"

namespace tidepool::service {

enum class JobOutcome { ok, failed, interrupted, bad_request };
inline constexpr std::array<std::string_view, 4> kJobOutcomeNames = {"ok", "failed", "interrupted",
                                                                     "bad_request"};

// One job's figures since the server started.
struct JobStats {
  std::string name;
  std::array<std::uint64_t, kJobOutcomeNames.size()> outcomes{};
  core::Histogram run;
  std::size_t running = 0;
  std::size_t processes = 0;  // Alive, whether running or warm.
  std::uint64_t processes_started = 0;
  std::string start_error;  // Why its last warm process could not start.
};

}  // namespace tidepool::service
