#include "core/utc.h"

#include "core/format.h"
#include "core/text.h"

namespace tidepool::core {
namespace {

std::chrono::sys_days day_of(std::chrono::sys_seconds time) {
  return std::chrono::floor<std::chrono::days>(time);
}

std::string time_of_day(std::chrono::sys_seconds time) {
  const std::chrono::hh_mm_ss clock(time - day_of(time));
  return fmt::format("{:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

}  // namespace

std::string utc_text(std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string utc_text(std::chrono::sys_seconds time) {
  return fmt::format("{}T{}Z", utc_text(day_of(time)), time_of_day(time));
}

std::string utc_text(std::chrono::sys_time<std::chrono::milliseconds> time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{}T{}.{:03}Z", utc_text(day_of(second)), time_of_day(second),
                     (time - second).count());
}

std::string local_text(std::chrono::system_clock::time_point time, std::chrono::seconds ahead) {
  const auto offset = std::chrono::round<std::chrono::minutes>(ahead);
  std::string text = utc_text(std::chrono::floor<std::chrono::milliseconds>(time) + offset);
  const std::chrono::hh_mm_ss distance(offset);
  text.back() = distance.is_negative() ? '-' : '+';
  return text + fmt::format("{:02}:{:02}", distance.hours().count(), distance.minutes().count());
}

std::string http_date(std::chrono::sys_seconds time) {
  constexpr std::string_view kDays = "SunMonTueWedThuFriSat";
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const std::chrono::year_month_day date(day_of(time));
  const std::size_t weekday = std::chrono::weekday(day_of(time)).c_encoding();
  const std::size_t month = static_cast<unsigned>(date.month()) - 1;
  return fmt::format("{}, {:02} {} {:04} {} GMT", kDays.substr(3 * weekday, 3),
                     static_cast<unsigned>(date.day()), kMonths.substr(3 * month, 3),
                     static_cast<int>(date.year()), time_of_day(time));
}

std::optional<std::chrono::sys_days> parse_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto field = [&](std::size_t at, std::size_t digits) {
    return parse_number<unsigned>(text.substr(at, digits)).value_or(0);
  };
  const std::chrono::year_month_day date(std::chrono::year(static_cast<int>(field(0, 4))),
                                         std::chrono::month(field(5, 2)),
                                         std::chrono::day(field(8, 2)));
  if (!date.ok() || date.year() == std::chrono::year(0)) return std::nullopt;
  return date;
}

}  // namespace tidepool::core
