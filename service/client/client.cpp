#include "service/client/client.h"

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "net/transport/tls_error.h"
#include "service/client/request.h"
#include "service/client/stream.h"
#include "service/path_argument.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMaxPageBytes = 4 << 20;

// One connection, for a caller that waits for each answer. It throws std::runtime_error if the
// connection fails or the time runs out, and then resets it.
class Exchange final : public Stream {
 public:
  Exchange(asio::io_context& io, const ServerAddress& server, std::optional<core::Duration> timeout)
      : Stream(io),
        io_(io),
        name_(server.text()),
        deadline_(timeout ? std::optional(core::Clock::now() + *timeout) : std::nullopt) {
    connect(resolve(io, server));
    while (!is_connected_) wait();
  }

  void write(std::string_view bytes) {
    queue(bytes);
    flush();
  }

  net::ParsedReply read_reply() {
    for (;; wait()) {
      std::string_view rest = input_;
      try {
        auto reply = net::take_reply(rest);
        input_.erase(0, input_.size() - rest.size());
        if (reply) return std::move(*reply);
      } catch (const std::runtime_error& not_a_reply) {
        give_up(not_a_reply.what());
      }
    }
  }

  std::string read_to_end() {
    while (!has_ended_) {
      if (input_.size() > kMaxPageBytes) give_up("the answer is too long");
      wait();
    }
    return std::move(input_);
  }

  [[noreturn]] void give_up(const std::string& why) {
    abort();
    throw std::runtime_error(name_ + ": " + why);
  }

 private:
  void wait() {
    if (failure_) give_up(*failure_);
    if ((deadline_ ? io_.run_one_until(*deadline_) : io_.run_one()) == 0) {
      give_up("no reply in time");
    }
  }

  void connected() override { is_connected_ = true; }
  void received(std::string_view bytes) override { input_ += bytes; }
  void failed(const std::string& why) override { failure_ = why; }
  void ended() override {
    has_ended_ = true;
    Stream::ended();
  }

  asio::io_context& io_;
  const std::string name_;
  const std::optional<core::Instant> deadline_;
  std::string input_;
  std::optional<std::string> failure_;
  bool is_connected_ = false, has_ended_ = false;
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
                            std::string_view wire, std::optional<core::Duration> timeout) {
  asio::io_context io(1);
  Exchange exchange(io, server, timeout);
  if (token) {
    exchange.write(frame("AUTH " + *token));
    const net::ParsedReply reply = exchange.read_reply();
    if (!reply.ok) exchange.give_up("ERR " + core::escape_controls(reply.content));
  }
  exchange.write(wire);
  net::ParsedReply reply = exchange.read_reply();
  exchange.close();
  return reply;
}

std::string http_get(const ServerAddress& server, std::string_view path, core::Duration timeout) {
  asio::io_context io(1);
  Exchange exchange(io, server, timeout);
  exchange.write(fmt::format("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", path, server.text()));
  const std::string response = exchange.read_to_end();
  const std::size_t head_size = response.find("\r\n\r\n");
  if (!response.starts_with("HTTP/1.1 200 ") || head_size == response.npos) {
    throw std::runtime_error(fmt::format("{} did not serve {}", server.text(), path));
  }
  return response.substr(head_size + 4);
}

}  // namespace tidepool::service
