#include <asio/ip/udp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/post.hpp>

#include "core/log.h"
#include "net/asio_address.h"
#include "net/listen/admission.h"
#include "net/listen/port.h"

namespace tidepool::net {
namespace {

constexpr int kDatagramsPerTurn = 16;

// Its datagrams reach the pool through a connection that the first of them opens, and that closes
// as any does, such as when it is idle. The next datagram then opens another.
class UdpPort final : public Port, public std::enable_shared_from_this<UdpPort> {
 public:
  UdpPort(Admission& admission, std::shared_ptr<UdpShared> shared)
      : admission_(admission), shared_(std::move(shared)), socket_(admission.context()) {}

  std::error_code open(const Endpoint& endpoint) override {
    const auto local = to_asio<asio::ip::udp>(endpoint);
    std::error_code error;
    socket_.open(local.protocol(), error);
    if (!error) error = prepare_for_datagrams(native(), local.address().is_v4());
    if (!error && local.address().is_v6()) socket_.set_option(asio::ip::v6_only(true), error);
    if (!error) socket_.non_blocking(true, error);
    if (!error) socket_.bind(local, error);
    if (!error) bound = from_asio(socket_.local_endpoint(error));
    std::error_code ignored;
    if (error) socket_.close(ignored);
    return error;
  }

  bool is_open() const override { return socket_.is_open(); }
  void start() override { want_turn(); }

  void close() override {
    std::error_code ignored;
    socket_.close(ignored);
    want_turn();
  }

 private:
  NativeSocket native() { return static_cast<NativeSocket>(socket_.native_handle()); }

  void want_turn() {
    if (std::exchange(has_turn_coming_, true)) return;
    asio::post(admission_.context(), [self = shared_from_this()] {
      self->has_turn_coming_ = false;
      self->take_turn();
    });
  }

  void take_turn() {
    for (int i = 0; i < kDatagramsPerTurn; ++i) {
      if (!is_ready_to_receive()) return;
      DatagramEnds ends;
      std::error_code error;
      const std::size_t size =
          receive_datagram(native(), shared_->buffer.space(), ends, error).size();
      if (error == asio::error::would_block) return wait();
      // Any other error is about one datagram, or an earlier reply.
      if (!error) take(size, ends);
    }
    want_turn();
  }

  // If not, the transport will say when that changes.
  bool is_ready_to_receive() {
    if (transport_ && transport_->is_reading() && (transport_->is_spent() || !is_open())) {
      std::exchange(transport_, nullptr)->end_input();
    }
    if (transport_ && transport_->is_closed()) transport_.reset();
    return is_open() && (!transport_ || transport_->is_reading());
  }

  void wait() {
    if (std::exchange(is_waiting_, true)) return;
    socket_.async_wait(asio::socket_base::wait_read, [self = shared_from_this()](std::error_code) {
      self->is_waiting_ = false;
      self->take_turn();
    });
  }

  void take(std::size_t size, const DatagramEnds& ends) {
    const core::Instant now = core::Clock::now();
    const Origin origin{id, options, ends.peer, {ends.local, bound.port}};
    if (!admission_.takes_datagram(origin)) return;
    if (const auto objection = shared_->guard.objection(ends, size, now)) {
      static log::Throttle refusals;
      return refusals.warn("did not echo a datagram from {}: {}", ends.peer.text(), *objection);
    }
    if (options->log_clients && shared_->guard.is_new_client(ends.peer, bound.port, now)) {
      Admission::log_client(origin);
    }
    if (!transport_) open_connection(origin);
    if (transport_->is_reading()) transport_->deliver(shared_->buffer, size, ends);
  }

  void open_connection(const Origin& origin) {
    transport_ = std::make_shared<UdpTransport>(
        [weak = weak_from_this()](std::string_view bytes, const DatagramEnds& ends) {
          const auto self = weak.lock();
          if (self && self->is_open()) send_datagram(self->native(), bytes, ends);
        },
        [weak = weak_from_this()] {
          if (const auto self = weak.lock()) self->want_turn();
        });
    admission_.add_datagram_stream(transport_, origin);
  }

  Admission& admission_;
  const std::shared_ptr<UdpShared> shared_;
  asio::ip::udp::socket socket_;
  std::shared_ptr<UdpTransport> transport_;
  bool has_turn_coming_ = false;
  bool is_waiting_ = false;
};

}  // namespace

std::shared_ptr<Port> make_udp_port(Admission& admission, std::shared_ptr<UdpShared> shared) {
  return std::make_shared<UdpPort>(admission, std::move(shared));
}

}  // namespace tidepool::net
