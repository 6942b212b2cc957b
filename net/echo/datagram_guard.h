#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "net/port_set.h"
#include "net/rate_limit.h"
#include "net/transport/datagram.h"

namespace tidepool::net {

// For one source address over all our ports.
inline constexpr RateLimit kDatagramsFromOneSource{.per_second = 1000, .burst = 500};

// How many times a datagram counts toward that.
constexpr int datagram_cost(std::size_t size) { return 1 + static_cast<int>(size / 1500); }

// Anyone can forge a datagram's source, so this decides which may be echoed. Its memory is fixed:
// sources are told apart by a keyed hash, and the few that collide share one rate.
class DatagramGuard {
 public:
  explicit DatagramGuard(std::uint64_t seed) : seed_(seed) {}

  void set_own_ports(PortSet ports) { own_ports_ = std::move(ports); }

  // Why it gets no reply, if it does not.
  std::optional<std::string_view> objection(const DatagramEnds& ends, std::size_t size,
                                            core::Instant now);

  // False if this client was heard on this port in the last minute.
  bool is_new_client(const Endpoint& client, std::uint16_t port, core::Instant now);

 private:
  struct Heard {
    std::uint64_t client = 0;
    core::Instant time;
  };

  std::uint64_t hash(const IpAddress& address, std::uint32_t more) const;

  const std::uint64_t seed_;
  PortSet own_ports_;
  std::array<core::Instant, 4096> paid_up_{};
  std::array<Heard, 4096> heard_{};
};

}  // namespace tidepool::net
