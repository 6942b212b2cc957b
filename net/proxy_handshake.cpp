#include "net/proxy_handshake.h"

#include <asio/steady_timer.hpp>

#include "net/proxy_header.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::seconds kPatience{5};

class Handshake : public std::enable_shared_from_this<Handshake> {
 public:
  Handshake(Hub& hub, asio::ip::tcp::socket socket, Origin origin)
      : hub_(hub),
        socket_(std::move(socket)),
        timer_(socket_.get_executor(), kPatience),
        origin_(std::move(origin)) {}

  void start() {
    timer_.async_wait([weak = weak_from_this()](std::error_code) {
      std::error_code ignored;
      if (const auto self = weak.lock()) self->socket_.close(ignored);
    });
    read();
  }

 private:
  void read() {
    socket_.async_read_some(asio::buffer(buffer_) + size_,
                            [self = shared_from_this()](std::error_code error, std::size_t size) {
                              if (!error && self->socket_.is_open()) self->received(size);
                            });
  }

  void received(std::size_t size) {
    size_ += size;
    const std::string_view input(buffer_.data(), size_);
    const ProxyHeader header = parse_proxy_header(input);
    if (header.status == ProxyHeader::Status::complete) {
      origin_.client = header.client.value_or(origin_.client);
      origin_.server = header.server.value_or(origin_.server);
      hub_.admit(std::move(socket_), origin_, input.substr(header.size));
    } else if (header.status == ProxyHeader::Status::incomplete && size_ < buffer_.size()) {
      read();
    } else {
      ++hub_.stats.turned_away;
      hub_.refusals.warn("turned away {}: it sent no valid PROXY header", origin_.client.text());
    }
  }

  Hub& hub_;
  asio::ip::tcp::socket socket_;
  asio::steady_timer timer_;
  Origin origin_;
  std::array<char, 4096> buffer_;
  std::size_t size_ = 0;
};

}  // namespace

void await_proxy_header(Hub& hub, asio::ip::tcp::socket socket, Origin origin) {
  std::make_shared<Handshake>(hub, std::move(socket), std::move(origin))->start();
}

}  // namespace tidepool::net
