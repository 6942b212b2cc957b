#include "net/linger.h"

#include <asio/steady_timer.hpp>

#include "net/hub.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostLingering = 1024;
constexpr core::Duration kLongest = 10s;

// Discards input until the client closes or falls quiet.
class Linger : public std::enable_shared_from_this<Linger> {
 public:
  Linger(Hub& hub, asio::ip::tcp::socket socket)
      : hub_(hub), socket_(std::move(socket)), timer_(socket_.get_executor()) {}

  void start() {
    ++hub_.lingering;
    discard();
    watch();
  }

 private:
  void discard() {
    socket_.async_read_some(asio::buffer(discarded_),
                            [self = shared_from_this()](std::error_code error, std::size_t) {
                              self->heard_ = true;
                              error ? self->close() : self->discard();
                            });
  }

  void watch() {
    timer_.expires_after(hub_.is_stopping() ? 200ms : 1s);
    timer_.async_wait([self = shared_from_this()](std::error_code cancelled) {
      const bool go_on =
          !cancelled && std::exchange(self->heard_, false) && core::Clock::now() < self->deadline_;
      go_on ? self->watch() : self->close();
    });
  }

  void close() {
    if (!socket_.is_open()) return;
    --hub_.lingering;
    std::error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  Hub& hub_;
  asio::ip::tcp::socket socket_;
  asio::steady_timer timer_;
  const core::Instant deadline_ = core::Clock::now() + kLongest;
  bool heard_ = false;
  std::array<char, 2048> discarded_;
};

}  // namespace

void linger(Hub& hub, asio::ip::tcp::socket socket) {
  std::error_code error;
  socket.shutdown(asio::socket_base::shutdown_send, error);
  if (error || (hub.lingering >= kMostLingering && !hub.is_stopping())) return;
  std::make_shared<Linger>(hub, std::move(socket))->start();
}

}  // namespace tidepool::net
