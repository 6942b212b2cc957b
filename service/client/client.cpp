#include "service/client/client.h"
#include "service/path_argument.h"

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "net/transport/tls_error.h"
#include "service/client/connection.h"
#include "service/client/request.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

class Exchange final : public Connection {
 public:
  Exchange(asio::io_context& io, std::string wire) : Connection(io), wire_(std::move(wire)) {}

  std::optional<net::ParsedReply> reply;
  std::optional<std::string> failure;

 private:
  void opened() override {
    queue(wire_);
    flush();
  }
  void replied(net::ParsedReply& first, core::Instant /*now*/) override {
    reply = std::move(first);
    close();
  }
  void failed(const std::string& why) override { failure = why; }

  const std::string wire_;
};

}  // namespace

ServerAddress ServerAddress::parse(std::string_view text) {
  ServerAddress server;
  std::string_view host = text;
  if (const auto colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    server.port = text.substr(colon + 1);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  server.host = bracketed ? host.substr(1, host.size() - 2) : host;

  // A bare number was meant as a port, and the resolver would take it for an address.
  if (server.host.find_first_not_of("0123456789") == text.npos ||
      server.host.find_first_of(bracketed ? "[]" : "[]:/ ") != text.npos ||
      core::parse_number<std::uint16_t>(server.port).value_or(0) == 0) {
    throw UsageError(fmt::format(
        R"("{}" is not an address: write HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535)",
        core::escape_controls(text)));
  }
  return server;
}

void ServerAddress::use_tls(const std::optional<std::string>& ca_file) {
  try {
    tls = std::make_shared<const net::TlsClient>(
        host, ca_file ? std::optional(path_argument("--ca-file", *ca_file)) : std::nullopt);
  } catch (const net::TlsError& error) {
    throw UsageError(error.what());
  }
}

std::string ServerAddress::text() const {
  return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + port;
}

net::ParsedReply ask(const ServerAddress& server, const std::optional<std::string>& token,
                     std::string_view request, std::optional<core::Duration> timeout) {
  return ask_framed(server, token, frame(request), timeout);
}

net::ParsedReply ask_framed(const ServerAddress& server, const std::optional<std::string>& token,
                            std::string wire, std::optional<core::Duration> timeout) {
  asio::io_context io(1);
  Exchange exchange(io, std::move(wire));
  exchange.open(resolve(io, server), token ? frame("AUTH " + *token) : "");
  if (timeout) {
    io.run_for(*timeout);
  } else {
    io.run();
  }
  if (exchange.reply) return std::move(*exchange.reply);
  exchange.abort();
  throw std::runtime_error(server.text() + ": " + exchange.failure.value_or("no reply in time"));
}

}  // namespace tidepool::service
