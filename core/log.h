#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/format.h"
#include "core/os/mutex.h"
#include "core/text.h"
#include "core/time.h"

// The process's log as the code that writes to it sees it. Any thread may call anything here.
namespace tidepool::log {

enum class Level { debug, info, warn, error, off };

// Called from many threads, I/O threads among them, so it must not wait for a disk.
using Writer = std::function<void(Level, std::string_view line)>;

// Lines are discarded while there is no writer. Once this returns, the old one is not called again.
void set_writer(Writer writer);
void set_level(Level level);
bool enabled(Level level);

// Control characters are escaped, so no message can forge a line.
void write(Level level, std::string_view message);

template <typename... Args>
void at(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::debug, format, std::forward<Args>(args)...);
}
template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::info, format, std::forward<Args>(args)...);
}
template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::warn, format, std::forward<Args>(args)...);
}
template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::error, format, std::forward<Args>(args)...);
}

// Logs one kind of repeating fault at most every ten seconds, with a count of those in between.
class Throttle {
 public:
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    if (const auto suffix = admit(core::Clock::now())) {
      write(Level::warn, fmt::format(format, std::forward<Args>(args)...) + *suffix);
    }
  }

  // What to append to the line, or nothing if it should be left out.
  std::optional<std::string> admit(core::Instant now);

 private:
  os::Mutex mutex_;
  core::Instant quiet_until_ TIDEPOOL_GUARDED_BY(mutex_) = core::Instant::min();
  std::uint64_t skipped_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidepool::log
