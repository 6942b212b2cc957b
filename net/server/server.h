#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/listen/bind_error.h"
#include "net/reporter.h"
#include "net/routing/server_settings.h"
#include "net/server_stats.h"
#include "net/transport/certificate.h"

namespace tidepool::net {

// The listeners and the I/O threads. One other thread controls it, and each call returns when it
// has taken effect. It must outlive the pools in its settings.
class Server {
 public:
  // Runs something that may block, or is a user's, on another thread. Not used after close().
  using RunErrand = std::function<void(std::function<void()>)>;

  Server(Reporter& reporter, RunErrand run_errand, FindCertificate find_certificate = {});
  ~Server();

  // Throws BindError, and then nothing has changed.
  std::vector<Listening> configure(ServerSettings settings);

  // Once it is stopping, each connection closes when it has all its replies.
  void set_state(ServerState state);

  ServerStats stats() const;

  // False if connections remain at the deadline, or requests that a pool has not handed back.
  bool wait_until_empty(core::Instant deadline);

  // Drops the connections, waits for their running requests and lets go of the pools.
  void close();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace tidepool::net
