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

void AccessLog::used(const Key& key, const Endpoint& client) {
  const os::Lock lock(mutex_);
  names_[key.digest] = key.name;
  Record& record = records_[caller_with(key.name)];
  if (record.addresses.contains(client.address)) return;
  const auto ending = record.admit();
  if (!ending) return;  // Its next use from there is logged instead.
  if (record.addresses.size() == kMostAddresses) record.addresses.clear();
  record.addresses.insert(client.address);
  log::info("key {} is first used from {}{}", key.name, client.address.text(), *ending);
}

void AccessLog::refused(const std::string& caller, std::string_view client, std::string_view why) {
  const os::Lock lock(mutex_);
  if (const auto ending = records_[caller].admit()) {
    log::warn("refused {} from {}: {}{}", caller, client, why, *ending);
  }
}

void AccessLog::refused_if_shut_out(const Access& access, const ServerSettings& settings,
                                    const Endpoint& client, std::string_view request) {
  if (access.is_signed_in(settings)) return;
  const std::string caller = access.name(settings);
  if (caller == kNoKey) return;
  refused(caller, client.text(),
          fmt::format("it was removed, changed or expired before {}", request));
}

std::string AccessLog::last_name_of(const Sha256& digest) {
  const os::Lock lock(mutex_);
  return names_[digest];
}

}  // namespace tidepool::net
