#include "service/logging/line_format.h"

#include <spdlog/pattern_formatter.h>

#include <array>

namespace tidepool::service {
namespace {

constexpr std::array kSpdlogLevels = {spdlog::level::debug, spdlog::level::info,
                                      spdlog::level::warn, spdlog::level::err, spdlog::level::off};

}  // namespace

LineFormat::LineFormat()
    : formatter_(std::make_unique<spdlog::pattern_formatter>("%Y-%m-%dT%H:%M:%S.%e%z [%l] %v")) {}

LineFormat::~LineFormat() = default;

std::string LineFormat::operator()(const LogRecord& record) {
  const spdlog::details::log_msg message(
      record.time, {}, {}, kSpdlogLevels[static_cast<std::size_t>(record.level)], record.message);
  spdlog::memory_buf_t line;
  formatter_->format(message, line);
  return {line.data(), line.size()};
}

}  // namespace tidepool::service
