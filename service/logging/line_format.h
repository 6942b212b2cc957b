#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "core/log.h"

namespace spdlog {
class formatter;
}

namespace tidepool::service {

struct LogRecord {
  std::chrono::system_clock::time_point time;
  log::Level level;
  std::string message;
};

// The time as a line of the log begins with it.
std::string time_stamp(std::chrono::system_clock::time_point time);

// Makes "2026-01-31T14:05:09.123+01:00 [info] message", with the platform's line end. It
// belongs to one thread.
class LineFormat {
 public:
  LineFormat();
  ~LineFormat();

  std::string operator()(const LogRecord& record);

 private:
  std::unique_ptr<spdlog::formatter> formatter_;
};

}  // namespace tidepool::service
