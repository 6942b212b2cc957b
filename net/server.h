#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/task.h"
#include "net/reporter.h"
#include "net/server_settings.h"

namespace tidepool::net {

class BindError : public std::runtime_error {
 public:
  BindError(const std::string& message, bool may_appear)
      : std::runtime_error(message), address_may_appear(may_appear) {}

  bool address_may_appear;  // The machine lacks it for now, as it can during boot.
};

// The I/O thread and all that it owns. One other thread controls it, and each call returns when it
// has taken effect.
class Server {
 public:
  explicit Server(Reporter& reporter);
  ~Server();

  // What the pools in its settings must hand their tasks to. It must outlive them.
  core::TaskSink& sink();

  // Throws BindError, and then nothing has changed.
  std::vector<Listening> configure(ServerSettings settings);

  // Once it is stopping, each connection closes when it has all its answers.
  void set_state(ServerState state);

  // False if connections remain at the deadline, or calls that a pool has not handed back.
  bool wait_until_empty(core::Instant deadline);

  // Drops the connections, waits for their running calls and lets go of the pools.
  void close();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace tidepool::net
