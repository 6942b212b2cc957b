#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "core/time.h"

namespace tidepool::service {

// Tells how much counters have risen lately. Each is read once in a round. Not thread-safe.
class Meters {
 public:
  struct Rise {
    std::uint64_t count = 0;
    double per_second = 0;  // Since it began to rise, if that is within the span.
  };

  // Forgets the counters that the last round did not read.
  void begin_round(core::Instant now);

  // A counter starts from zero, and keeps its span.
  Rise read(std::string_view counter, const std::string& subject, std::uint64_t total,
            core::Duration span);

  // Whether the condition holds now, or held in a round within the span.
  bool held(std::string_view condition, const std::string& subject, bool holds,
            core::Duration span);

 private:
  // About a second's worth.
  struct Step {
    core::Instant from, to;
    std::uint64_t count = 0;
  };
  struct Meter {
    std::uint64_t total = 0;
    std::deque<Step> steps;
    bool was_read = false;
  };

  std::map<std::pair<std::string, std::string>, Meter> meters_;
  core::Instant before_, now_;  // The last round's time, and this one's.
};

}  // namespace tidepool::service
