#include "service/logging/log_file.h"

#include "service/logging/console.h"
#include "service/logging/log_queue.h"
#include "service/logging/rotating_file.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kQueueBytes = 4 << 20;

std::shared_ptr<RotatingFile> open_file(const std::filesystem::path& path) {
  return path.empty() ? nullptr : std::make_shared<RotatingFile>(path);
}

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code absent;
  return a == b || std::filesystem::equivalent(a, b, absent);
}

}  // namespace

struct LogTarget {
  config::LogSettings settings;
  std::shared_ptr<RotatingFile> file;  // Null if the path is empty.
};

class LogFile::Writer {
 public:
  Writer(LogTarget target, bool also_to_console)
      : also_to_console_(also_to_console),
        target_(std::move(target)),
        queue_([this](auto lines) { return write(lines); }, kQueueBytes) {}

  LogQueue& queue() { return queue_; }

  LogTarget target() {
    const os::Lock lock(mutex_);
    return target_;
  }

  void retarget(LogTarget target) {
    const os::Lock lock(mutex_);
    std::swap(target_, target);  // The old file closes after the lock is released.
  }

 private:
  std::size_t write(std::span<const std::string> lines) {
    const auto [settings, file] = target();
    const std::size_t written =
        file ? file->append(lines, {settings.max_bytes, settings.max_files}) : lines.size();
    if (also_to_console_) copy_to_console(lines);
    return written;
  }

  const bool also_to_console_;
  os::Mutex mutex_;  // Never held while writing.
  LogTarget target_;
  LogQueue queue_;
};

LogFile::LogFile(const config::LogSettings& settings, bool also_to_console)
    : writer_(std::make_unique<Writer>(LogTarget{settings, open_file(settings.path)},
                                       also_to_console)) {
  log::set_level(settings.level);
  log::set_writer([&queue = writer_->queue()](log::Level level, std::string_view line) {
    queue.push(level, line);
  });
}

LogFile::~LogFile() { log::set_writer(nullptr); }

std::function<void()> LogFile::prepare(const config::LogSettings& settings) {
  LogTarget next = writer_->target();
  if (settings.path != next.settings.path && !is_same_file(settings.path, path())) {
    next.file = open_file(settings.path);
  }
  next.settings = settings;
  return [this, next] {
    writer_->retarget(next);
    log::set_level(next.settings.level);
  };
}

bool LogFile::flush(core::Instant deadline) { return writer_->queue().flush(deadline); }

std::filesystem::path LogFile::path() const {
  const auto file = writer_->target().file;
  return file ? file->path() : std::filesystem::path();
}

std::uint64_t LogFile::dropped_lines() const { return writer_->queue().dropped(); }

}  // namespace tidepool::service
