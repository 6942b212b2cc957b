#pragma once

#include <bitset>
#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

namespace tidepool::config {

// A time zone: what its clocks add to UTC at a given moment.
using UtcOffset = std::function<std::chrono::seconds(std::chrono::sys_seconds)>;

// This machine's, as the system has it at each call.
UtcOffset local_time_zone();

// A schedule in cron's five fields: minute, hour, day of the month, month and day of the week.
class Cron {
 public:
  // Throws std::invalid_argument, with the fix, if the text is malformed or can never fire.
  explicit Cron(std::string_view text);

  // The first time that it is due, later than `after`. Times that a change of the clocks skips are
  // due once, at the change. A time that comes twice is due the first time only, unless the minute
  // or the hour begins with *: such a schedule keeps its pace through the repeated hour.
  std::optional<std::chrono::sys_seconds> next_after(std::chrono::sys_seconds after,
                                                     const UtcOffset& zone) const;

 private:
  using Values = std::bitset<64>;

  bool includes(std::chrono::local_days day) const;
  std::optional<std::chrono::local_seconds> first_from(std::chrono::local_seconds start) const;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool takes_either_day_ = false;  // Both day fields are restricted, so either one may match.
  bool has_fixed_times_ = false;
};

}  // namespace tidepool::config
