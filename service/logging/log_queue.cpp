#include "service/logging/log_queue.h"

#include <utility>

#include "core/format.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using WallClock = std::chrono::system_clock;

constexpr auto kRetryInterval = 1s;

}  // namespace

LogQueue::LogQueue(Sink sink, std::size_t capacity_bytes)
    : sink_(std::move(sink)), capacity_bytes_(capacity_bytes), thread_([this] { run(); }) {}

LogQueue::~LogQueue() {
  const os::Lock lock(mutex_);
  stopping_ = true;
  work_.set();
}

void LogQueue::push(log::Level level, std::string_view message) {
  LogRecord record{WallClock::now(), level, std::string(message)};
  {
    const os::Lock lock(mutex_);
    if (queued_bytes_ >= capacity_bytes_) {
      ++dropped_;
      return;
    }
    queued_bytes_ += sizeof record + message.size();
    queued_.push_back(std::move(record));
    ++accepted_;
  }
  work_.set();
}

bool LogQueue::flush(core::Instant deadline) {
  os::Lock lock(mutex_);
  for (const std::uint64_t target = accepted_; handled_ < target; lock.lock()) {
    lock.unlock();
    if (!progress_.wait_until(deadline)) return false;
  }
  return true;
}

void LogQueue::run() {
  os::name_thread("log");
  for (bool last = false; !last;) {
    // Only a failing sink needs a timer: its recovery is reported even if nothing more is logged.
    work_.wait_until(reported_ == dropped_ ? core::Instant::max()
                                           : core::Clock::now() + kRetryInterval);
    os::Lock lock(mutex_);
    const std::vector<LogRecord> batch = std::exchange(queued_, {});
    queued_bytes_ = 0;
    last = stopping_;
    lock.unlock();

    write(batch);
    report_drops();

    lock.lock();
    handled_ += batch.size();
    progress_.set();
  }
}

void LogQueue::write(const std::vector<LogRecord>& batch) {
  if (batch.empty()) return;
  std::vector<std::string> lines;
  lines.reserve(batch.size());
  for (const LogRecord& record : batch) lines.push_back(format_(record));
  dropped_ += lines.size() - sink_(lines);
}

void LogQueue::report_drops() {
  const std::uint64_t unreported = dropped_ - reported_;
  if (unreported == 0) return;
  const std::string notice =
      format_({WallClock::now(), log::Level::warn,
               fmt::format("dropped {} log lines: the disk was full or too slow", unreported)});
  if (sink_({&notice, 1}) == 1) reported_ += unreported;
}

}  // namespace tidepool::service
