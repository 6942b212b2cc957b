#include "net/routing/guesses.h"

#include <algorithm>
#include <random>

namespace tidepool::net {
namespace {

// One IPv6 client commonly has a whole /64.
IpAddress network_of(IpAddress address) {
  if (!address.is_v4()) std::fill(address.bytes.begin() + 8, address.bytes.end(), 0);
  return address;
}

}  // namespace

Guesses::Guesses() : salt_(std::random_device()()) {}

bool Guesses::is_barred(const IpAddress& address, core::Instant now) const {
  const IpAddress network = network_of(address);
  const os::Lock lock(mutex_);
  if (debtors_.empty()) return false;
  const Debtor& debtor = debtors_[place_of(network)];
  return debtor.network == network && debtor.clear_at >= now + kMostDebt;
}

core::Instant Guesses::count_wrong(const IpAddress& address, core::Instant now) {
  const IpAddress network = network_of(address);
  const os::Lock lock(mutex_);
  debtors_.resize(kPlaces);
  Debtor& debtor = debtors_[place_of(network)];
  if (debtor.network != network) debtor = {network, now};
  return debtor.clear_at = std::max(debtor.clear_at, now) + kCost;
}

std::size_t Guesses::place_of(const IpAddress& network) const {
  constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  std::uint64_t hash = salt_;
  for (const unsigned char byte : network.bytes)
    hash = (hash ^ (hash >> 32) ^ byte) * kOddMultiplier;
  return static_cast<std::size_t>(hash >> 32) % kPlaces;
}

}  // namespace tidepool::net
