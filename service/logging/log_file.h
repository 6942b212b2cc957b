#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include "config/settings.h"
#include "core/time.h"

namespace tidepool::service {

// While it exists, whatever goes to tidepool::log is written to a rotating file by a thread of its
// own. One at a time.
class LogFile {
 public:
  // Throws std::runtime_error, naming the file, if it cannot be opened. An empty path is no file.
  LogFile(const config::LogSettings& settings, bool also_to_console);
  ~LogFile();

  // Does the part of a change that can fail, throwing as the constructor does, and returns the
  // part that cannot. Nothing changes unless that is called.
  std::function<void()> prepare(const config::LogSettings& settings);

  // Waits for the lines so far to be written. False if the disk did not take them in time, and then
  // the destructor may block too.
  bool flush(core::Instant deadline);

  std::filesystem::path path() const;   // The file in use.
  std::uint64_t dropped_lines() const;  // Any thread; never waits for the disk.

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace tidepool::service
