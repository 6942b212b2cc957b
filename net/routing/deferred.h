#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "net/error.h"
#include "net/principal.h"

namespace tidepool::net {

class Responder;

// The next thing to do for a request. It is called once, on an I/O thread, and must not block.
using Continuation = std::function<void(const Responder&)>;

// A request that takes no worker of its own, and is answered later through a responder.
struct Deferred {
  Continuation start;
  std::size_t bytes = 0;  // What `start` holds, for the memory budget.

  // One that only reads starts when the replies before it have gone, so that a connection holds
  // one such reply at a time.
  bool only_reads = false;

  // Called in place of `start` if the server takes no such request now. May be empty.
  std::function<void(ErrorCode)> refused{};
};

// What a client asks of a verb that defers its requests.
struct VerbCall {
  std::string argument;
  std::string params;  // Of a job, still escaped.
  bool sent_as_data = false;
  Principal caller;
  std::string peer;
};

}  // namespace tidepool::net
