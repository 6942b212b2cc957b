#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "service/logging/line_format.h"

namespace tidepool::service {

// Carries lines to a sink on a thread of its own. A line that finds the queue full, or that the
// sink fails to write, is dropped and counted, and the count is logged when the sink works again.
class LogQueue {
 public:
  // Returns how many of the lines, from the first, it wrote. It may block.
  using Sink = std::function<std::size_t(std::span<const std::string> lines)>;

  LogQueue(Sink sink, std::size_t capacity_bytes);
  ~LogQueue();  // Writes what is queued first.

  // Any thread. Neither waits for the sink.
  void push(log::Level level, std::string_view message);
  std::uint64_t dropped() const { return dropped_; }

  // Whether the sink dealt with every line so far by the deadline. One thread at a time.
  bool flush(core::Instant deadline);

 private:
  void run();
  void write(const std::vector<LogRecord>& batch);
  void report_drops();

  const Sink sink_;
  const std::size_t capacity_bytes_;
  std::atomic<std::uint64_t> dropped_{0};
  os::Event work_, progress_;

  os::Mutex mutex_;
  std::vector<LogRecord> queued_;
  std::size_t queued_bytes_ = 0;
  std::uint64_t accepted_ = 0, handled_ = 0;
  bool stopping_ = false;

  // The writer thread's own.
  LineFormat format_;
  std::uint64_t reported_ = 0;

  os::Thread thread_;  // Last, so that it is joined before the rest is destroyed.
};

}  // namespace tidepool::service
