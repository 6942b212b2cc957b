#pragma once

#include <asio/ip/tcp.hpp>
#include <cstddef>
#include <memory>

#include "net/options.h"
#include "net/reporter.h"
#include "net/server_stats.h"

namespace tidepool::net {

// What http and agent connections share. Belongs to the I/O thread and outlives them all.
struct MonitorContext {
  Reporter& reporter;
  const ServerStats& stats;
  std::size_t open_connections = 0;
};

// Each takes over a socket that has passed its listener's allow list. The connection lives as long
// as its pending operations do, so the end of the I/O context ends it.
void serve_http(asio::ip::tcp::socket socket, const ListenerOptions& listener,
                MonitorContext& context);
void serve_agent(asio::ip::tcp::socket socket, MonitorContext& context);

}  // namespace tidepool::net
