#include "net/hub.h"

#include <algorithm>
#include <asio/ip/host_name.hpp>

#include "net/asio_address.h"
#include "net/connection.h"
#include "net/linger.h"
#include "net/proxy_handshake.h"
#include "net/reply_format.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

// How long a client must have kept the server waiting to count as stalled.
constexpr core::Duration kStalled = 500ms;

// Fit to stand in a JSON string.
std::string local_host_name() {
  std::error_code ignored;
  std::string name = asio::ip::host_name(ignored);
  std::erase_if(name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; });
  return name;
}

}  // namespace

Hub::Hub(Reporter& of_server)
    : host_name(local_host_name()), reporter(of_server), monitor_{reporter, stats} {
  calls.settings = std::make_shared<ServerSettings>();
}

void Hub::configure(std::shared_ptr<const ServerSettings> settings) {
  const bool new_keepalive = settings->limits.keepalive != limits().keepalive;
  calls.settings = std::move(settings);
  calls.stock.clear();
  for (const auto& connection : all_connections()) {
    if (new_keepalive) connection->apply_keepalive();
    connection->advance();
  }
}

void Hub::set_state(ServerState state) {
  stats.state = state;
  if (!is_stopping()) return;
  stop_began = core::Clock::now();
  for (const auto& connection : all_connections()) connection->advance();
}

void Hub::accept(asio::ip::tcp::socket socket, std::shared_ptr<const ListenerOptions> listener) {
  std::error_code gone;
  Origin origin{std::move(listener), from_asio(socket.remote_endpoint(gone))};
  if (!gone) origin.server = from_asio(socket.local_endpoint(gone));
  if (gone) return;

  if (!origin.listener->proxy_from) return admit(std::move(socket), origin, {});
  if (is_allowed(origin.listener->proxy_from, origin.client)) {
    await_proxy_header(*this, std::move(socket), std::move(origin));
  }
}

void Hub::admit(asio::ip::tcp::socket socket, const Origin& origin, std::string_view first_bytes) {
  const ListenerOptions& listener = *origin.listener;
  if (closed_ || !is_allowed(listener.allow, origin.client)) return;
  if (listener.protocol == Protocol::http) return serve_http(std::move(socket), listener, monitor_);
  if (listener.protocol == Protocol::agent) return serve_agent(std::move(socket), monitor_);

  if (stats.state == ServerState::paused) {
    return turn_away(std::move(socket), origin, "unavailable", "the server is paused");
  }
  if (stats.connections >= limits().max_connections) {
    refusals.warn("turned away {}: max_connections ({}) are open", origin.client.text(),
                  limits().max_connections);
    return turn_away(std::move(socket), origin, "busy", "too many connections");
  }
  const std::uint64_t id = ++stats.accepted;
  const auto connection = std::make_shared<Connection>(*this, id, std::move(socket), origin);
  connections_.emplace(id, connection);
  connection->start(first_bytes);
}

bool Hub::is_allowed(const std::optional<std::vector<Cidr>>& blocks, const Endpoint& client) {
  const auto has_client = [&](const Cidr& block) { return block.contains(client.address); };
  if (!blocks || std::ranges::any_of(*blocks, has_client)) return true;
  ++stats.turned_away;
  refusals.warn("turned away {}: the listener does not allow that address", client.text());
  return false;
}

void Hub::turn_away(asio::ip::tcp::socket socket, const Origin& origin, std::string_view code,
                    std::string_view why) {
  ++stats.turned_away;
  log::debug("turned away {}: {}", origin.client.text(), why);
  std::string wire;
  append_error(wire, code, why, false);
  std::error_code ignored;
  socket.non_blocking(true, ignored);
  socket.write_some(asio::buffer(wire), ignored);
  linger(*this, std::move(socket));
}

void Hub::forget(std::uint64_t connection) { connections_.erase(connection); }

void Hub::deliver(const Inbox::Mail& mail) {
  const auto touch = [this](Connection* connection) {
    if (connection->mark_for_advance()) touched_.push_back(connection);
  };
  for (const auto& [task, why] : mail.interrupted) {
    auto& call = static_cast<Call&>(*task);
    if (call.patient) continue;  // An echo is about to return, and must keep its bytes.
    call.interruption = why;
    touch(call.connection);
  }
  for (core::Task* task : mail.finished) {
    auto& call = static_cast<Call&>(*task);
    touch(call.connection);
    call.connection->returned(call);
  }
  for (Connection* connection : touched_) connection->advance_marked();
  touched_.clear();
}

void Hub::relieve(core::Instant now) {
  if (now < next_relief_) return;
  next_relief_ = now + 5ms;

  std::vector<std::shared_ptr<Connection>> holders;
  std::size_t unread_by_clients = 0;
  for (const auto& [id, connection] : connections_) {
    if (!connection->holds_memory_for_client()) continue;
    holders.push_back(connection);
    if (connection->is_write_blocked()) unread_by_clients += connection->held_bytes();
  }
  const auto is_stalled = [now](const auto& holder) {
    return now - holder->last_activity() >= kStalled;
  };
  std::ranges::sort(holders, std::greater(), [&](const auto& holder) {
    return std::pair(is_stalled(holder), holder->held_bytes());
  });

  // Clients that are merely slow to read go only when they alone take up most of the room.
  const std::size_t budget = limits().max_buffered_bytes;
  for (const auto& holder : holders) {
    if (stats.buffered_bytes <= budget - budget / 8) break;
    const bool blocked = holder->is_write_blocked();
    if (!is_stalled(holder) && !(blocked && unread_by_clients > budget - budget / 4)) continue;
    if (blocked) unread_by_clients -= holder->held_bytes();
    memory_faults.warn(
        "max_buffered_bytes ({}) reached: closing {}, which is stalled and holds {} bytes", budget,
        holder->peer(), holder->held_bytes());
    holder->evict();
  }
}

void Hub::close() {
  closed_ = true;
  for (const auto& connection : all_connections()) connection->abort("the server stopped");
  calls.settings = std::make_shared<ServerSettings>();
  calls.stock.clear();
}

std::vector<std::shared_ptr<Connection>> Hub::all_connections() const {
  std::vector<std::shared_ptr<Connection>> all;
  all.reserve(connections_.size());
  for (const auto& [id, connection] : connections_) all.push_back(connection);
  return all;
}

}  // namespace tidepool::net
