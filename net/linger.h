#pragma once

#include <asio/ip/tcp.hpp>

namespace tidepool::net {

class Hub;

// Closes a socket without losing what was written to it. A close with input still arriving would
// send a reset, and the client could lose replies that it has not read yet.
void linger(Hub& hub, asio::ip::tcp::socket socket);

}  // namespace tidepool::net
