#pragma once

#include <array>
#include <memory>

#include "net/transport/tcp_socket.h"
#include "net/transport/transport.h"

namespace tidepool::net {

// What the transports of one thread read into when a client has much to say.
using ReadBuffer = std::array<char, 64 << 10>;

// Null if the socket is no longer usable.
std::shared_ptr<Transport> make_tcp_transport(TcpSocket socket, ReadBuffer& shared_buffer);

}  // namespace tidepool::net
