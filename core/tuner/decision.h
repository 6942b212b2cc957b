#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace tidepool::core {

enum class Reason { backlog, stalled, probe, no_gain, knee, cpu, restore, idle, ceiling, config };

struct ReasonText {
  std::string_view name;         // For labels.
  std::string_view explanation;  // For people.
};

inline constexpr std::array<ReasonText, 10> kReasons = {{
    {"backlog", "requests are waiting and more workers would finish more"},
    {"stalled", "requests are waiting and nothing is finishing"},
    {"probe", "testing whether more workers finish more"},
    {"no_gain", "the extra workers only wait for each other"},
    {"knee", "this is the smallest size that keeps the throughput"},
    {"cpu", "the CPU is full, so fewer workers do as much"},
    {"restore", "the smaller size cost throughput"},
    {"idle", "the extra workers have not been needed"},
    {"ceiling", "requests fail when more workers run at once"},
    {"config", "min_workers or max_workers was changed"},
}};

constexpr const ReasonText& text_of(Reason reason) {
  return kReasons[static_cast<std::size_t>(reason)];
}

struct Decision {
  std::size_t workers;
  Reason reason;
};

}  // namespace tidepool::core
