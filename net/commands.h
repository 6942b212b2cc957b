#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "tidepool/handler.h"

namespace tidepool::core {
class WorkerPool;
}

namespace tidepool::net {

// What runs a request, and where.
struct Route {
  Handler handler;
  std::shared_ptr<core::WorkerPool> pool;
  std::size_t max_concurrent = 0;  // 0 leaves it to the pool. Requests over it wait in the queue.
};

// One of the things that a verb's first word selects, as a job is selected by RUN.
struct Target {
  std::string name;  // Matched in any letter case. The handler sees what follows it.
  Route route;
};

// A verb of the work protocol that runs on a pool.
struct Command {
  std::string verb;   // In upper case.
  std::string usage;  // For HELP, such as "<ms>".
  Route route;        // Unused when it has targets.
  std::vector<Target> targets;
  bool needs_trust = false;  // Refused unless the client signed in or came by a loopback listener.
};

}  // namespace tidepool::net
