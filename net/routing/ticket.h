#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "core/pool/packet.h"
#include "tidepool/handler.h"

namespace tidepool::net {

// Follows one request from before it is queued, so that others can see it and take it back. It is
// destroyed before that request's packet.
class Ticket {
 public:
  // What one is taken to cost, for the memory budget.
  static constexpr std::size_t kBytes = 1024;

  struct Holder {
    std::string_view peer, caller;
    core::Executor& pool;
    core::Slice request;
  };

  virtual ~Ticket() = default;

  // On a worker, in place of the route's handler.
  virtual Reply run(const Request& request) = 0;

  // The client is told that the request never started, or was cut short.
  virtual void refused(std::string_view why) = 0;
};

// Called on an I/O thread, so it must not block.
using TicketOffice = std::function<std::unique_ptr<Ticket>(const Ticket::Holder&)>;

}  // namespace tidepool::net
