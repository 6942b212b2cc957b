#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// Dates and times as text.
namespace tidepool::core {

std::string utc_text(std::chrono::sys_days day);      // 2026-03-02
std::string utc_text(std::chrono::sys_seconds time);  // 2026-03-02T14:05:09Z
std::string utc_text(std::chrono::sys_time<std::chrono::milliseconds> time);  // ...T14:05:09.250Z
std::string http_date(std::chrono::sys_seconds time);  // Mon, 02 Mar 2026 14:05:09 GMT

// As a clock shows it that is so far ahead of UTC: 2026-03-02T15:05:09.250+01:00.
std::string local_text(std::chrono::system_clock::time_point time, std::chrono::seconds ahead);

// Nothing unless it is exactly YYYY-MM-DD, and a day that the calendar has.
std::optional<std::chrono::sys_days> parse_date(std::string_view text);

}  // namespace tidepool::core
