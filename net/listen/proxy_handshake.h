#pragma once

#include <functional>
#include <string_view>

#include "net/listen/proxy_header.h"
#include "net/transport/tcp_socket.h"

namespace tidepool::net {

// Gets the socket back, the header, and the bytes that came after it. A header that is not complete
// is invalid.
using ProxyHeaderHandler = std::function<void(TcpSocket, const ProxyHeader&, std::string_view)>;

// If the header is slow to come, or the client leaves, it just closes the socket.
void read_proxy_header(TcpSocket socket, ProxyHeaderHandler handler);

}  // namespace tidepool::net
