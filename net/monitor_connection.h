#pragma once

#include <asio/ip/tcp.hpp>
#include <chrono>
#include <cstddef>
#include <list>

#include "core/time.h"
#include "net/options.h"
#include "net/reporter.h"
#include "net/server_stats.h"

namespace tidepool::net {

class MonitorConnection;

// What http and agent connections share. Belongs to the I/O thread and outlives them all.
struct MonitorContext {
  Reporter& reporter;
  const ServerStats& stats;

  // How long a client has to send its request, and then again to take the response.
  core::Duration patience = std::chrono::seconds(5);

  // One more than this closes the oldest, so that idle clients cannot lock a health check out.
  std::size_t max_open = 128;
  std::list<MonitorConnection*> open;  // Oldest first.
};

// Each takes over a socket that has passed its listener's allow list. The connection lives as long
// as its pending operations do, so the end of the I/O context ends it.
void serve_http(asio::ip::tcp::socket socket, const ListenerOptions& listener,
                MonitorContext& context);
void serve_agent(asio::ip::tcp::socket socket, MonitorContext& context);

}  // namespace tidepool::net
