#pragma once

#include "net/hub.h"

namespace tidepool::net {

// Reads the PROXY header, then has the hub admit the client that it names. Closes the socket if the
// header is wrong or slow to come.
void await_proxy_header(Hub& hub, asio::ip::tcp::socket socket, Origin origin);

}  // namespace tidepool::net
