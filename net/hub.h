#pragma once

#include <array>
#include <asio/ip/tcp.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "core/log.h"
#include "net/inbox.h"
#include "net/monitor_connection.h"
#include "net/pipeline.h"
#include "net/reporter.h"

namespace tidepool::net {

class Connection;

// What a connection may hold even when the server is at max_buffered_bytes.
inline constexpr std::size_t kSmallAllowance = 4096;

// Where a connection came from.
struct Origin {
  std::shared_ptr<const ListenerOptions> listener;  // Follows reloads.
  Endpoint client, server;
};

// The connections of one server and what they share. Belongs to the I/O thread.
class Hub {
 public:
  explicit Hub(Reporter& reporter);

  const ServerSettings& settings() const { return *calls.settings; }
  const Limits& limits() const { return calls.settings->limits; }
  bool is_stopping() const { return stats.state == ServerState::stopping; }
  bool is_over_budget() const { return stats.buffered_bytes > limits().max_buffered_bytes; }

  // A closed connection counts until its calls have come back.
  bool has_connections() const { return !connections_.empty(); }

  void configure(std::shared_ptr<const ServerSettings> settings);
  void set_state(ServerState state);

  // Takes a socket fresh from a listener.
  void accept(asio::ip::tcp::socket socket, std::shared_ptr<const ListenerOptions> listener);

  // Takes one whose client is known, and what has been read from it.
  void admit(asio::ip::tcp::socket socket, const Origin& origin, std::string_view first_bytes);

  // A connection that has closed and has no call in a pool.
  void forget(std::uint64_t connection);

  void deliver(const Inbox::Mail& mail);

  // Closes stalled connections, largest first, to get under max_buffered_bytes.
  void relieve(core::Instant now);

  // Closes every connection, and lets go of the pools.
  void close();

  const std::string host_name;
  Reporter& reporter;
  ServerStats stats;
  CallContext calls;
  core::Instant stop_began;
  std::size_t lingering = 0;
  log::Throttle refusals, bad_clients, memory_faults;

  // Scratch space, valid until the next handler.
  std::array<char, 64 << 10> read_buffer;
  std::string write_buffer;

 private:
  bool is_allowed(const std::optional<std::vector<Cidr>>& blocks, const Endpoint& client);
  void turn_away(asio::ip::tcp::socket socket, const Origin& origin, std::string_view code,
                 std::string_view why);
  std::vector<std::shared_ptr<Connection>> all_connections() const;

  MonitorContext monitor_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Connection>> connections_;
  std::vector<Connection*> touched_;
  core::Instant next_relief_;
  bool closed_ = false;
};

}  // namespace tidepool::net
