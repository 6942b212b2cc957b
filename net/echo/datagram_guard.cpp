#include "net/echo/datagram_guard.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tidepool::net {
namespace {

constexpr std::uint16_t kFirstUserPort = 1024;

// Services above that which answer what they are sent: SQL Server Browser, SSDP, NFS, RDP, STUN,
// WS-Discovery, SIP, mDNS, LLMNR, CoAP, our own default and memcached.
constexpr std::array<std::uint16_t, 12> kServicePorts = {1434, 1900, 2049, 3389, 3478, 3702,
                                                         5060, 5353, 5355, 5683, 7007, 11211};

// A subnet's broadcast address cannot be told from here. The system refuses to send to one.
bool is_one_host(const IpAddress& address) {
  if (address.is_v4()) return address.bytes[12] != 0 && address.bytes[12] < 224;
  return address != IpAddress{} && address.bytes[0] != 0xff;
}

// The last step of SplitMix64.
std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

std::optional<std::string_view> DatagramGuard::objection(const DatagramEnds& ends, std::size_t size,
                                                         core::Instant now) {
  const auto& [address, port] = ends.peer;
  if (ends.is_to_many || !is_one_host(ends.local) || !is_one_host(address)) {
    return "it is to or from a broadcast or multicast address";
  }
  if (port < kFirstUserPort || std::ranges::binary_search(kServicePorts, port)) {
    return "it comes from the port of a well-known service";
  }
  if (own_ports_.contains(port)) return "it comes from a port that this server echoes on";
  const int cost = datagram_cost(size);
  if (kDatagramsFromOneSource.admits(paid_up_[hash(address, 0) % paid_up_.size()], now, cost)) {
    return std::nullopt;
  }
  return "that address sends too many";
}

bool DatagramGuard::is_new_client(const Endpoint& client, std::uint16_t port, core::Instant now) {
  const std::uint64_t id =
      hash(client.address, static_cast<std::uint32_t>(client.port) << 16 | port);
  const Heard before = std::exchange(heard_[id % heard_.size()], {id, now});
  return before.client != id || now - before.time > std::chrono::minutes(1);
}

std::uint64_t DatagramGuard::hash(const IpAddress& address, std::uint32_t more) const {
  const auto [high, low] = std::bit_cast<std::array<std::uint64_t, 2>>(address.bytes);
  return mix(mix(mix(seed_ ^ high) ^ low) ^ more);
}

}  // namespace tidepool::net
