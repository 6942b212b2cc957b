#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/thread_owner.h"
#include "net/reporter.h"
#include "net/session/connection_set.h"
#include "net/transport/tls_transport.h"

namespace tidepool::net {

// Decides who may connect to one I/O thread, and gives each a transport and a session.
class Admission {
 public:
  Admission(asio::io_context& io, ConnectionSet& connections, ServerCounters& counters,
            Reporter& reporter, FindCertificate find_certificate);

  // Any thread may call these two. The socket must have been accepted into this context.
  asio::io_context& context() const { return io_; }
  void hand_over(TcpSocket socket, Origin origin);

  // For a UDP port of this thread, whose clients all share one connection.
  bool takes_datagram(const Origin& origin);
  void add_datagram_stream(std::shared_ptr<Transport> transport, Origin origin);

  static void log_client(const Origin& origin);

  void configure(ListenerTable listeners) { listeners_ = std::move(listeners); }

  // Whoever comes later is dropped.
  void close() { closed_ = true; }

 private:
  void accept(TcpSocket socket, Origin origin);
  void admit(TcpSocket socket, Origin origin, std::string_view first_bytes);
  std::shared_ptr<Transport> secure(std::shared_ptr<Transport> transport, const Origin& origin,
                                    std::string_view first_bytes);
  bool is_allowed(const std::optional<std::vector<Cidr>>& blocks, const Endpoint& client);
  std::pair<Role, std::unique_ptr<Session>> session_for(const Origin& origin);
  std::pair<Role, std::unique_ptr<Session>> turn_away(const Origin& origin, ErrorCode code,
                                                      std::string_view why);

  asio::io_context& io_;
  ConnectionSet& connections_;
  ServerCounters& counters_;
  Reporter& reporter_;
  const FindCertificate find_certificate_;
  const std::string host_name_;
  core::ThreadOwner thread_;
  ListenerTable listeners_;
  bool closed_ = false;
  ReadBuffer read_buffer_;
  std::unique_ptr<TlsTransports> tls_;  // From the first client that needs it.
};

}  // namespace tidepool::net
