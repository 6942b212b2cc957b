#include "service/logging/line_format.h"

#include <spdlog/details/os.h>
#include <spdlog/pattern_formatter.h>

#include <array>
#include <cstdlib>
#include <iterator>

namespace tidepool::service {
namespace {

constexpr std::array kSpdlogLevels = {spdlog::level::debug, spdlog::level::info,
                                      spdlog::level::warn, spdlog::level::err, spdlog::level::off};

// Worked out from the local time that is printed. spdlog's own %z asks Windows, which disagrees
// with the C runtime when TZ is set, and lags a change to or from summer time.
void append_utc_offset(std::chrono::system_clock::time_point time, const std::tm& local,
                       spdlog::memory_buf_t& line) {
  using namespace std::chrono;
  const auto as_if_utc = sys_days(year(local.tm_year + 1900) / (local.tm_mon + 1) / local.tm_mday) +
                         hours(local.tm_hour) + minutes(local.tm_min) + seconds(local.tm_sec);
  const auto ahead = round<minutes>(as_if_utc - time).count();
  fmt::format_to(std::back_inserter(line), "{}{:02}:{:02}", ahead < 0 ? '-' : '+',
                 std::abs(ahead) / 60, std::abs(ahead) % 60);
}

class UtcOffset final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& local,
              spdlog::memory_buf_t& line) override {
    append_utc_offset(message.time, local, line);
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<UtcOffset>();
  }
};

}  // namespace

std::string time_stamp(std::chrono::system_clock::time_point time) {
  using namespace std::chrono;
  const auto second = floor<seconds>(time);
  const std::tm local = spdlog::details::os::localtime(system_clock::to_time_t(second));
  spdlog::memory_buf_t text;
  fmt::format_to(std::back_inserter(text), "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}",
                 local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min,
                 local.tm_sec, floor<milliseconds>(time - second).count());
  append_utc_offset(time, local, text);
  return {text.data(), text.size()};
}

LineFormat::LineFormat() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<UtcOffset>('z').set_pattern("%Y-%m-%dT%H:%M:%S.%e%z [%l] %v");
  formatter_ = std::move(formatter);
}

LineFormat::~LineFormat() = default;

std::string LineFormat::operator()(const LogRecord& record) {
  const spdlog::details::log_msg message(
      record.time, {}, {}, kSpdlogLevels[static_cast<std::size_t>(record.level)], record.message);
  spdlog::memory_buf_t line;
  formatter_->format(message, line);
  return {line.data(), line.size()};
}

}  // namespace tidepool::service
