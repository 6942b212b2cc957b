#pragma once

#include <asio/io_context.hpp>
#include <functional>
#include <memory>
#include <system_error>

#include "net/echo/datagram_guard.h"
#include "net/session/origin.h"
#include "net/transport/udp_transport.h"

namespace tidepool::net {

class Admission;

// Chooses the thread for a listener's next client.
using ChooseAdmission = std::function<Admission&(Protocol)>;

// One listening socket. Belongs to the first I/O thread; its pending operations keep it alive.
class Port {
 public:
  virtual ~Port() = default;

  virtual std::error_code open(const Endpoint& endpoint) = 0;
  virtual bool is_open() const = 0;

  // Once it has options. Does nothing if it is closed, or has started already.
  virtual void start() = 0;

  virtual void close() = 0;

  Endpoint configured;  // Its port may be 0.
  Endpoint bound;
  std::uint32_t id = 0;  // Changes with its protocol.
  std::shared_ptr<const ListenerOptions> options;
};

// What the UDP ports of a server share.
struct UdpShared {
  explicit UdpShared(std::uint64_t seed) : guard(seed) {}

  DatagramGuard guard;
  UdpTransport::Buffer buffer;
};

std::shared_ptr<Port> make_tcp_port(asio::io_context& io, ChooseAdmission choose);

// The admission is that of the port's own thread.
std::shared_ptr<Port> make_udp_port(Admission& admission, std::shared_ptr<UdpShared> shared);

}  // namespace tidepool::net
