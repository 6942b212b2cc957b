#include "net/listen/client_log.h"

#include "core/log.h"

namespace tidepool::net {

void ClientLog::arrived(const Origin& origin, core::Instant now) {
  const os::Lock lock(mutex_);
  if (kLines.admits(paid_up_, now)) {
    const std::uint64_t skipped = std::exchange(skipped_, 0);
    return log::info("{} client {} on {}{}", name_of(origin.listener->protocol),
                     origin.client.text(), origin.server.text(),
                     skipped > 0 ? fmt::format(" (after {} that are not shown)", skipped) : "");
  }
  ++skipped_;
  if (std::exchange(last_skipped_, now) + std::chrono::seconds(10) < now) {
    log::info("clients are arriving fast; only {} a second are shown", kLines.per_second);
  }
}

}  // namespace tidepool::net
