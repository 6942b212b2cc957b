#include "service/logging/line_format.h"

#include <spdlog/details/os.h>
#include <spdlog/pattern_formatter.h>

#include <array>

#include "core/utc.h"

namespace tidepool::service {
namespace {

constexpr std::array kSpdlogLevels = {spdlog::level::debug, spdlog::level::info,
                                      spdlog::level::warn, spdlog::level::err, spdlog::level::off};

// spdlog's own %z asks Windows, which disagrees with the C runtime when TZ is set, and lags a
// change to or from summer time.
class TimeStamp final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*local*/,
              spdlog::memory_buf_t& line) override {
    line.append(time_stamp(message.time));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<TimeStamp>();
  }
};

}  // namespace

std::string time_stamp(std::chrono::system_clock::time_point time) {
  using namespace std::chrono;
  const auto second = floor<seconds>(time);
  const std::tm local = spdlog::details::os::localtime(system_clock::to_time_t(second));
  const auto as_if_utc = sys_days(year(local.tm_year + 1900) / (local.tm_mon + 1) / local.tm_mday) +
                         hours(local.tm_hour) + minutes(local.tm_min) + seconds(local.tm_sec);
  return core::local_text(time, as_if_utc - second);
}

LineFormat::LineFormat() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<TimeStamp>('z').set_pattern("%z [%l] %v");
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
