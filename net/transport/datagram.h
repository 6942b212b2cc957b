#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <system_error>

#include "net/cidr.h"
#include "net/transport/socket_os.h"

// UDP with the local address of each datagram, which Asio does not offer. On a wildcard socket, a
// reply from any other address than the one asked would be dropped by the client or its firewall.
namespace tidepool::net {

struct DatagramEnds {
  Endpoint peer;
  IpAddress local;
  std::uint32_t scope = 0;  // The interface, for a link-local IPv6 peer.
  bool is_to_many = false;  // It was sent to a broadcast or multicast address.
};

// Before bind. No other program may share the port.
std::error_code prepare_for_datagrams(NativeSocket socket, bool is_v4);

// These two are for a non-blocking socket. The bytes are in `space`, which must hold 64 KiB.
std::string_view receive_datagram(NativeSocket socket, std::span<char> space, DatagramEnds& ends,
                                  std::error_code& error);

// What cannot go at once is lost.
void send_datagram(NativeSocket socket, std::string_view bytes, const DatagramEnds& ends);

}  // namespace tidepool::net
