#include "core/log.h"

#include <atomic>
#include <utility>

namespace tidepool::log {
namespace {

using namespace std::chrono_literals;

std::atomic<Level> threshold{Level::info};

struct Destination {
  os::Mutex mutex;
  Writer writer TIDEPOOL_GUARDED_BY(mutex);
};

// Never destroyed: a pool with static lifetime may log while the process exits.
Destination& destination() {
  static auto* const instance = new Destination;
  return *instance;
}

}  // namespace

void set_writer(Writer writer) {
  Destination& to = destination();
  const os::Lock lock(to.mutex);
  to.writer = std::move(writer);
}

void set_level(Level level) { threshold = level; }

bool enabled(Level level) { return level >= threshold.load(std::memory_order_relaxed); }

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  const std::string line = core::escape_controls(message);
  Destination& to = destination();
  const os::Lock lock(to.mutex);
  if (to.writer) to.writer(level, line);
}

std::optional<std::string> Throttle::admit(core::Instant now) {
  const os::Lock lock(mutex_);
  if (now < quiet_until_) {
    ++skipped_;
    return std::nullopt;
  }
  quiet_until_ = now + 10s;
  const auto skipped = std::exchange(skipped_, 0);
  return skipped == 0 ? "" : fmt::format(" (and {} more since the last such line)", skipped);
}

}  // namespace tidepool::log
