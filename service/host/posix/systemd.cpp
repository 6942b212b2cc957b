#include "service/host/posix/systemd.h"

#include <asio/io_context.hpp>
#include <asio/local/datagram_protocol.hpp>
#include <cstdlib>

#include "core/log.h"

namespace tidepool::service {

void notify_systemd(const std::string& state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  if (variable == nullptr) return;
  std::string address = variable;
  if (address.starts_with('@')) address.front() = '\0';  // The abstract namespace.
  try {
    asio::io_context context;
    asio::local::datagram_protocol::socket socket(context, asio::local::datagram_protocol());
    socket.non_blocking(true);
    socket.send_to(asio::buffer(state), asio::local::datagram_protocol::endpoint(address));
  } catch (const std::exception& error) {
    static log::Throttle throttle;
    throttle.warn("cannot notify systemd: {}", error.what());
  }
}

}  // namespace tidepool::service
