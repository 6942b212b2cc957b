#pragma once

#include <string>
#include <system_error>

// What the errors of a socket mean. Windows has two numbers for most of them.
namespace tidepool::net {

// Use it in place of message(), for which Windows may have no text.
std::string describe(const std::error_code& error);

// Whether the host answered a connection or a datagram by saying that the port is closed.
bool is_refusal(const std::error_code& error);

}  // namespace tidepool::net
