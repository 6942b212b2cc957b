#include "net/listen/proxy_handshake.h"

#include <asio/steady_timer.hpp>

namespace tidepool::net {
namespace {

constexpr std::chrono::seconds kHeaderTimeout{5};

class Handshake : public std::enable_shared_from_this<Handshake> {
 public:
  Handshake(TcpSocket socket, ProxyHeaderHandler handler)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor(), kHeaderTimeout),
        handler_(std::move(handler)) {}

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
    if (header.status == ProxyHeader::Status::incomplete && size_ < buffer_.size()) return read();
    handler_(std::move(socket_), header, input.substr(header.size));
  }

  TcpSocket socket_;
  asio::steady_timer timer_;
  const ProxyHeaderHandler handler_;
  std::array<char, 4096> buffer_;
  std::size_t size_ = 0;
};

}  // namespace

void read_proxy_header(TcpSocket socket, ProxyHeaderHandler handler) {
  std::make_shared<Handshake>(std::move(socket), std::move(handler))->start();
}

}  // namespace tidepool::net
