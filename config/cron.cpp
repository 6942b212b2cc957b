#include "config/cron.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "config/value.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

namespace chrono = std::chrono;

struct CronField {
  std::string_view what;
  unsigned least, most;
  Words names;  // Of `least` and those that follow it.
};

constexpr auto kMonthNames = words("january", "february", "march", "april", "may", "june", "july",
                                   "august", "september", "october", "november", "december");
constexpr auto kWeekdayNames =
    words("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday");
constexpr unsigned kSecondSunday = 7;
constexpr std::array<CronField, 5> kCronFields = {
    {{"minute", 0, 59},
     {"hour", 0, 23},
     {"day of the month", 1, 31},
     {"month", 1, 12, kMonthNames},
     {"day of the week", 0, kSecondSunday, kWeekdayNames}}};

// February 29 falls on a given day of the week at least this often.
constexpr chrono::days kLongestGap{41 * 366};

// No zone changes its clocks twice within this time, or by more.
constexpr chrono::hours kZoneStep{24};

unsigned cron_value(std::string_view text, const CronField& field) {
  const auto number = core::parse_number<unsigned>(text);
  if (number && *number >= field.least && *number <= field.most) return *number;
  for (unsigned i = 0; i < field.names.size(); ++i) {
    if (text.size() >= 3 && field.names[i].starts_with(core::to_lower(text)))
      return field.least + i;
  }
  throw std::invalid_argument(fmt::format(
      "the {} cannot be {}; it is from {} to {}{}", field.what, shown(text), field.least,
      field.most,
      field.names.empty() ? "" : fmt::format(", or a name such as {:.3}", field.names[1])));
}

// One item of a list: *, 5 or 1-5, perhaps with a step such as /15.
void add_cron_item(std::string_view item, const CronField& field, std::bitset<64>& values) {
  const std::size_t slash = item.find('/');
  const std::string_view range = item.substr(0, slash);
  const unsigned step =
      slash == item.npos ? 1 : core::parse_number<unsigned>(item.substr(slash + 1)).value_or(0);
  if (step < 1 || step > field.most + 1) {
    throw std::invalid_argument(fmt::format("the step in {} must be from 1 to {}, for the {}",
                                            shown(item), field.most + 1, field.what));
  }
  unsigned first = field.least, last = field.most;
  if (const std::size_t dash = range.find('-'); dash != range.npos) {
    first = cron_value(range.substr(0, dash), field);
    last = cron_value(range.substr(dash + 1), field);
    if (field.most == kSecondSunday && first > 0 && last == 0) last = kSecondSunday;
  } else if (range != "*") {
    first = cron_value(range, field);
    if (slash == item.npos) last = first;
  }
  if (first > last) {
    throw std::invalid_argument(
        fmt::format("the range {} runs backwards; write two, as in 22-23,0-5", shown(range)));
  }
  for (unsigned value = first; value <= last; value += step) values.set(value);
}

// The first moment in (from, to] at which the zone's offset is no longer what it is at `from`.
std::optional<chrono::sys_seconds> first_change(chrono::sys_seconds from, chrono::sys_seconds to,
                                                const UtcOffset& zone) {
  const chrono::seconds offset = zone(from);
  for (; from < to; from += kZoneStep) {
    chrono::sys_seconds changed = std::min(to, from + kZoneStep);
    if (zone(changed) == offset) continue;
    while (changed - from > chrono::seconds(1)) {
      const chrono::sys_seconds middle = from + (changed - from) / 2;
      (zone(middle) == offset ? from : changed) = middle;
    }
    return changed;
  }
  return std::nullopt;
}

}  // namespace

Cron::Cron(std::string_view text) {
  std::vector<std::string_view> fields = core::split_at(" \t", text);
  std::erase(fields, "");
  if (fields.size() != kCronFields.size()) {
    throw std::invalid_argument(
        R"(a schedule has five fields: minute, hour, day of the month, month and day of the week, )"
        R"(as in "0 2 * * mon-fri")");
  }
  const std::array sets = {&minutes_, &hours_, &days_, &months_, &weekdays_};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const std::string_view item : core::split_at(",", fields[i])) {
      add_cron_item(item, kCronFields[i], *sets[i]);
    }
  }
  if (weekdays_[kSecondSunday]) weekdays_.set(0);
  has_fixed_times_ = !fields[0].starts_with('*') && !fields[1].starts_with('*');
  takes_either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (!first_from({})) {
    throw std::invalid_argument("it can never fire, since none of these months has such a day");
  }
}

bool Cron::includes(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = days_[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (takes_either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

// The first reading of a clock that matches, from `start` on.
std::optional<chrono::local_seconds> Cron::first_from(chrono::local_seconds start) const {
  const chrono::local_days today = chrono::floor<chrono::days>(start);
  chrono::minutes minute = chrono::ceil<chrono::minutes>(start - today);
  for (auto day = today; day < today + kLongestGap; day += chrono::days(1), minute = {}) {
    if (!includes(day)) continue;
    for (; minute < chrono::days(1); ++minute) {
      const auto count = static_cast<std::size_t>(minute.count());
      if (hours_[count / 60] && minutes_[count % 60]) return day + minute;
    }
  }
  return std::nullopt;
}

// It walks through the stretches of time in which the offset stays the same. The walk begins a step
// early, since `after` may be within a repeated hour.
std::optional<chrono::sys_seconds> Cron::next_after(chrono::sys_seconds after,
                                                    const UtcOffset& zone) const {
  const auto reading = [](chrono::sys_seconds time, chrono::seconds offset) {
    return chrono::local_seconds(time.time_since_epoch() + offset);
  };
  const chrono::sys_seconds earliest = after + chrono::seconds(1);
  chrono::sys_seconds begin = after - kZoneStep;
  chrono::seconds offset = zone(begin), previous_offset = offset;
  for (;;) {
    chrono::local_seconds start = reading(std::max(begin, earliest), offset);
    const chrono::local_seconds first_unseen = reading(begin, previous_offset);
    if (has_fixed_times_) start = std::max(start, first_unseen);
    if (begin >= earliest) start = std::min(start, first_unseen);  // Takes in what was skipped.
    const auto match = first_from(start);
    if (!match) return std::nullopt;
    const auto due = std::max(begin, chrono::sys_seconds(match->time_since_epoch() - offset));
    const auto change = first_change(begin, due, zone);
    if (!change) return due;
    begin = *change;
    previous_offset = std::exchange(offset, zone(begin));
  }
}

}  // namespace tidepool::config
