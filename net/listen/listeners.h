#pragma once

#include <asio/io_context.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "core/thread_owner.h"
#include "net/session/origin.h"

namespace tidepool::net {

class Admission;

// The listening sockets of one server. Belongs to the first I/O thread.
class Listeners {
 public:
  // Chooses the thread for a listener's next client.
  using Choose = std::function<Admission&(Protocol)>;

  Listeners(asio::io_context& io, Choose choose) : io_(io), choose_(std::move(choose)) {}

  // Listens on exactly these, keeping the sockets that still fit. Throws BindError, and then the
  // old ones stand.
  std::vector<Listening> configure(const std::vector<ListenerOptions>& wanted);

  ListenerTable table() const;

  // Closes the echo and work listeners.
  void stop_taking_work();

 private:
  class Acceptor;
  struct Slot;
  using Acceptors = std::vector<std::shared_ptr<Acceptor>>;

  void bind(std::vector<Slot>& slots, Acceptors& unused, bool overlapping);

  asio::io_context& io_;
  const Choose choose_;
  core::ThreadOwner thread_;
  Acceptors acceptors_;
  std::uint32_t last_id_ = 0;
};

}  // namespace tidepool::net
