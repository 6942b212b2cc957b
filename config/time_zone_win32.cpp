#include <windows.h>

#include "config/cron.h"

namespace tidepool::config {
namespace {

namespace chrono = std::chrono;

SYSTEMTIME to_system_time(chrono::sys_seconds time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return {.wYear = static_cast<WORD>(static_cast<int>(date.year())),
          .wMonth = static_cast<WORD>(static_cast<unsigned>(date.month())),
          .wDay = static_cast<WORD>(static_cast<unsigned>(date.day())),
          .wHour = static_cast<WORD>(clock.hours().count()),
          .wMinute = static_cast<WORD>(clock.minutes().count()),
          .wSecond = static_cast<WORD>(clock.seconds().count())};
}

chrono::sys_seconds from_system_time(const SYSTEMTIME& time) {
  return chrono::sys_days(chrono::year(time.wYear) / time.wMonth / time.wDay) +
         chrono::hours(time.wHour) + chrono::minutes(time.wMinute) + chrono::seconds(time.wSecond);
}

}  // namespace

// The C runtime's localtime would obey a TZ variable, with the rules of the United States.
UtcOffset local_time_zone() {
  return [](chrono::sys_seconds time) {
    const SYSTEMTIME utc = to_system_time(time);
    SYSTEMTIME local = utc;
    SystemTimeToTzSpecificLocalTime(nullptr, &utc, &local);
    return from_system_time(local) - time;
  };
}

}  // namespace tidepool::config
