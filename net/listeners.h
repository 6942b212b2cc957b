#pragma once

#include <asio/io_context.hpp>
#include <memory>
#include <vector>

#include "net/server.h"

namespace tidepool::net {

class Hub;

// The listening sockets of one server. Belongs to the I/O thread.
class Listeners {
 public:
  Listeners(asio::io_context& io, Hub& hub) : io_(io), hub_(hub) {}

  // Listens on exactly these, keeping the sockets that still fit. Throws BindError, and then the
  // old ones stand.
  std::vector<Listening> configure(const std::vector<ListenerOptions>& wanted);

  // Closes the echo and work listeners.
  void stop_taking_work();

 private:
  class Acceptor;
  struct Slot;
  using Acceptors = std::vector<std::shared_ptr<Acceptor>>;

  void bind(std::vector<Slot>& slots, Acceptors& unused, bool overlapping);

  asio::io_context& io_;
  Hub& hub_;
  Acceptors acceptors_;
};

}  // namespace tidepool::net
