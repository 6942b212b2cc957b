#include "net/listen/admission.h"

#include <algorithm>
#include <asio/dispatch.hpp>
#include <asio/ip/host_name.hpp>

#include "core/log.h"
#include "net/asio_address.h"
#include "net/echo/echo_session.h"
#include "net/http/http_session.h"
#include "net/http/response.h"
#include "net/listen/client_log.h"
#include "net/listen/proxy_handshake.h"
#include "net/session/notice_session.h"
#include "net/work/reply_format.h"
#include "net/work/work_session.h"

namespace tidepool::net {
namespace {

// Fit to stand in a JSON string.
std::string local_host_name() {
  std::error_code ignored;
  std::string name = asio::ip::host_name(ignored);
  std::erase_if(name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; });
  return name;
}

}  // namespace

Admission::Admission(asio::io_context& io, ConnectionSet& connections, ServerCounters& counters,
                     Reporter& reporter, FindCertificate find_certificate)
    : io_(io),
      connections_(connections),
      counters_(counters),
      reporter_(reporter),
      find_certificate_(std::move(find_certificate)),
      host_name_(local_host_name()) {}

void Admission::hand_over(TcpSocket socket, Origin origin) {
  asio::dispatch(io_, [this, socket = std::move(socket), origin = std::move(origin)]() mutable {
    accept(std::move(socket), std::move(origin));
  });
}

void Admission::accept(TcpSocket socket, Origin origin) {
  thread_.check();
  std::error_code gone;
  origin.client = from_asio(socket.remote_endpoint(gone));
  if (!gone) origin.server = from_asio(socket.local_endpoint(gone));
  if (gone) return;
  if (!origin.listener->proxy_from) return admit(std::move(socket), std::move(origin), {});
  if (!is_allowed(origin.listener->proxy_from, origin.client)) return;

  read_proxy_header(std::move(socket), [this, origin](TcpSocket proxied, const ProxyHeader& header,
                                                      std::string_view rest) mutable {
    if (header.status != ProxyHeader::Status::complete) {
      static log::Throttle refusals;
      refusals.warn("turned away {}: it sent no valid PROXY header", origin.client.text());
      return counters_.turned_away();
    }
    origin.client = header.client.value_or(origin.client);
    origin.server = header.server.value_or(origin.server);
    origin.follow(listeners_);
    admit(std::move(proxied), std::move(origin), rest);
  });
}

void Admission::admit(TcpSocket socket, Origin origin, std::string_view first_bytes) {
  if (closed_ || !is_allowed(origin.listener->allow, origin.client)) return;
  if (origin.listener->log_clients) log_client(origin);
  auto transport = make_tcp_transport(std::move(socket), read_buffer_);
  if (transport && origin.listener->tls) {
    transport = secure(std::move(transport), origin, std::exchange(first_bytes, {}));
  }
  if (!transport) return;
  auto [role, session] = session_for(origin);
  connections_.add(
      {role, std::move(origin), std::move(transport), std::move(session), first_bytes});
}

bool Admission::takes_datagram(const Origin& origin) {
  thread_.check();
  return !closed_ && counters_.state() != ServerState::paused &&
         is_allowed(origin.listener->allow, origin.client);
}

void Admission::add_datagram_stream(std::shared_ptr<Transport> transport, Origin origin) {
  connections_.add(
      {Role::datagrams, std::move(origin), std::move(transport), std::make_unique<EchoSession>()});
}

void Admission::log_client(const Origin& origin) {
  static ClientLog clients;
  clients.arrived(origin, core::Clock::now());
}

std::shared_ptr<Transport> Admission::secure(std::shared_ptr<Transport> transport,
                                             const Origin& origin, std::string_view first_bytes) {
  const auto certificate = find_certificate_(*origin.listener->tls);
  if (!certificate) return nullptr;
  try {
    if (!tls_) tls_ = std::make_unique<TlsTransports>(io_);
    return tls_->wrap(std::move(transport), *certificate, origin.client, first_bytes);
  } catch (const std::exception& error) {
    static log::Throttle refusals;
    refusals.warn("turned away {}: cannot begin TLS: {}", origin.client.text(), error.what());
    counters_.turned_away();
    return nullptr;
  }
}

bool Admission::is_allowed(const std::optional<std::vector<Cidr>>& blocks, const Endpoint& client) {
  const auto has_client = [&](const Cidr& block) { return block.contains(client.address); };
  if (!blocks || std::ranges::any_of(*blocks, has_client)) return true;
  static log::Throttle refusals;
  refusals.warn("turned away {}: the listener does not allow that address", client.text());
  counters_.turned_away();
  return false;
}

std::pair<Role, std::unique_ptr<Session>> Admission::session_for(const Origin& origin) {
  const ListenerOptions& listener = *origin.listener;
  if (listener.protocol == Protocol::http) {
    return {Role::monitor, std::make_unique<HttpSession>(listener, reporter_, counters_)};
  }
  if (listener.protocol == Protocol::agent) {
    const std::string line = reporter_.agent_line(counters_.stats()) + '\n';
    return {Role::monitor, std::make_unique<NoticeSession>(line)};
  }

  if (counters_.state() == ServerState::paused) {
    return turn_away(origin, ErrorCode::unavailable, "the server is paused");
  }
  if (os::is_out_of_memory()) {
    static log::Throttle refusals;
    refusals.warn("turned away {}: the system has no more memory to give", origin.client.text());
    return turn_away(origin, ErrorCode::busy, "the server is out of memory");
  }
  const std::size_t most = connections_.conditions().settings->limits.max_connections;
  if (!counters_.open_connection(most)) {
    static log::Throttle refusals;
    refusals.warn("turned away {}: max_connections ({}) are open", origin.client.text(), most);
    return turn_away(origin, ErrorCode::busy, "too many connections");
  }
  if (listener.protocol == Protocol::echo) return {Role::client, std::make_unique<EchoSession>()};
  if (listener.protocol == Protocol::api)
    return {Role::client, std::make_unique<HttpSession>(listener)};
  return {Role::client, std::make_unique<WorkSession>(listener, reporter_, counters_, host_name_)};
}

std::pair<Role, std::unique_ptr<Session>> Admission::turn_away(const Origin& origin, ErrorCode code,
                                                               std::string_view why) {
  counters_.turned_away();
  log::debug("turned away {}: {}", origin.client.text(), why);
  const bool speaks_http = origin.listener->protocol == Protocol::api;
  std::string wire = (speaks_http ? HttpEncoding::closing({}) : line_encoding(false))
                         .encode(Error{code, std::string(why)});
  return {Role::turned_away, std::make_unique<NoticeSession>(std::move(wire))};
}

}  // namespace tidepool::net
