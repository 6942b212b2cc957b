// Wine refuses a second listener whatever the first one asked for, so this looks at the socket.

#include <gtest/gtest.h>
#include <winsock2.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include "net/server/server.h"
#include "net/transport/socket_os.h"

namespace tidepool::service {
namespace {

class NoReports final : public net::Reporter {
  std::string stats_json(const net::ServerStats&) override { return {}; }
  std::string agent_line(const net::ServerStats&) override { return {}; }
  net::HttpResponse http_get(std::string_view, const net::ServerStats&) override { return {}; }
};

// The server keeps its sockets to itself, but a process's handles are small multiples of four.
SOCKET own_socket_on(std::uint16_t port) {
  for (SOCKET handle = 4; handle < 1 << 14; handle += 4) {
    sockaddr_in address{};
    int size = sizeof address;
    const bool bound = getsockname(handle, reinterpret_cast<sockaddr*>(&address), &size) == 0;
    if (bound && ntohs(address.sin_port) == port) return handle;
  }
  return INVALID_SOCKET;
}

bool has_option(SOCKET socket, int option) {
  BOOL on = FALSE;
  int size = sizeof on;
  EXPECT_EQ(getsockopt(socket, SOL_SOCKET, option, reinterpret_cast<char*>(&on), &size), 0);
  return on != FALSE;
}

TEST(Bind, AListenerHoldsItsPortExclusively) {
  NoReports reports;
  net::Server server(reports, [](const std::function<void()>& errand) { errand(); });
  const auto listening = server.configure({.listeners = {{net::Protocol::http, "127.0.0.1"}}});
  const SOCKET socket = own_socket_on(listening.at(0).ports.front());
  ASSERT_NE(socket, INVALID_SOCKET);
  EXPECT_TRUE(has_option(socket, SO_EXCLUSIVEADDRUSE));
  EXPECT_FALSE(has_option(socket, SO_REUSEADDR));
}

TEST(Bind, APortIsKeptForOldConnectionsOnlyOnceItsListenerHasGone) {
  asio::io_context io;
  asio::ip::tcp::acceptor listener(io, {asio::ip::address_v4::loopback(), 0});
  const asio::ip::tcp::endpoint place = listener.local_endpoint();
  asio::ip::tcp::socket client(io);
  client.connect(place);
  const asio::ip::tcp::socket accepted = listener.accept();
  EXPECT_FALSE(net::is_kept_for_old_connections(place.port()));
  listener.close();
  EXPECT_TRUE(net::is_kept_for_old_connections(place.port()));
}

}  // namespace
}  // namespace tidepool::service
