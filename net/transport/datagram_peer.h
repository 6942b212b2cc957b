#pragma once

#include <asio/ip/udp.hpp>

#include "net/asio_address.h"
#include "net/transport/datagram.h"

// Between DatagramEnds and a socket address, for each system's half of datagram.h.
namespace tidepool::net {

inline DatagramEnds ends_with_peer(const asio::ip::udp::endpoint& peer) {
  const asio::ip::address address = peer.address();
  return {.peer = from_asio(peer),
          .scope = address.is_v6() ? static_cast<std::uint32_t>(address.to_v6().scope_id()) : 0};
}

inline asio::ip::udp::endpoint peer_of(const DatagramEnds& ends) {
  if (ends.peer.address.is_v4()) return to_asio<asio::ip::udp>(ends.peer);
  return {asio::ip::address_v6(ends.peer.address.bytes, ends.scope), ends.peer.port};
}

}  // namespace tidepool::net
