#include "net/routing/access_log.h"

#include <utility>

#include "core/log.h"

namespace tidepool::net {

AccessLog& AccessLog::shared() {
  static AccessLog instance;
  return instance;
}

std::optional<std::string> AccessLog::Record::admit() {
  if (!kLines.admits(paid_up, core::Clock::now())) {
    ++skipped;
    return std::nullopt;
  }
  if (skipped == 0) return "";
  return fmt::format(" (after {} lines about this key that are not shown)",
                     std::exchange(skipped, 0));
}

void AccessLog::used(const std::string& key, const Endpoint& client) {
  const os::Lock lock(mutex_);
  Record& record = records_[key];
  if (record.addresses.contains(client.address)) return;
  const auto ending = record.admit();
  if (!ending) return;  // Its next use from there is logged instead.
  if (record.addresses.size() == kMostAddresses) record.addresses.clear();
  record.addresses.insert(client.address);
  log::info("key {} is first used from {}{}", key, client.address.text(), *ending);
}

void AccessLog::refused(const std::string& key, const Endpoint& client, std::string_view why) {
  const os::Lock lock(mutex_);
  if (const auto ending = records_[key].admit()) {
    log::warn("refused key {} from {}: {}{}", key, client.text(), why, *ending);
  }
}

}  // namespace tidepool::net
