#include <asio/ip/v6_only.hpp>
#include <asio/steady_timer.hpp>

#include "core/log.h"
#include "net/asio_address.h"
#include "net/listen/admission.h"
#include "net/listen/port.h"
#include "net/transport/socket_error.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::milliseconds kAcceptBackOff{100};
constexpr int kLongestBacklog = 65535;

class TcpPort final : public Port, public std::enable_shared_from_this<TcpPort> {
 public:
  TcpPort(asio::io_context& io, ChooseAdmission choose)
      : choose_(std::move(choose)), socket_(io), timer_(io) {}

  std::error_code open(const Endpoint& endpoint) override {
    const asio::ip::tcp::endpoint local = to_asio(endpoint);
    std::error_code error;
    socket_.open(local.protocol(), error);
    if (!error) error = claim_port_exclusively(static_cast<NativeSocket>(socket_.native_handle()));
    if (!error && local.address().is_v6()) socket_.set_option(asio::ip::v6_only(true), error);
    if (!error) socket_.bind(local, error);
    if (!error) socket_.listen(longest_backlog(), error);
    if (!error) bound = from_asio(socket_.local_endpoint(error));
    std::error_code ignored;
    if (error) socket_.close(ignored);
    return error;
  }

  bool is_open() const override { return socket_.is_open(); }

  void start() override {
    if (!is_open() || std::exchange(accepting_, true)) return;
    Admission& admission = choose_(options->protocol);
    socket_.async_accept(admission.context(), [self = shared_from_this(), &admission](
                                                  std::error_code error, TcpSocket socket) {
      if (!error) admission.hand_over(std::move(socket), {self->id, self->options});
      self->accept_next(error);
    });
  }

  // Connections that the system has already completed are served, not reset.
  void close() override {
    std::error_code error;
    socket_.non_blocking(true, error);
    for (int i = 0; !error && i < kLongestBacklog; ++i) {
      Admission& admission = choose_(options->protocol);
      TcpSocket socket = socket_.accept(admission.context(), error);
      if (!error) admission.hand_over(std::move(socket), {id, options});
    }
    socket_.close(error);
  }

 private:
  void accept_next(std::error_code error) {
    // A client that has already left shows as one of many errors, and must not delay those behind
    // it. More in a row than the backlog holds are the listener's own.
    failures_in_a_row_ = error ? failures_in_a_row_ + 1 : 0;
    if (!is_out_of_resources(error) && failures_in_a_row_ <= kLongestBacklog) {
      accepting_ = false;
      return start();
    }
    static log::Throttle failures;
    failures.warn("cannot accept connections on {}: {}", bound.text(), describe(error));
    timer_.expires_after(kAcceptBackOff);
    timer_.async_wait([self = shared_from_this()](std::error_code) {
      self->accepting_ = false;
      self->start();
    });
  }

  const ChooseAdmission choose_;
  asio::ip::tcp::acceptor socket_;
  asio::steady_timer timer_;
  bool accepting_ = false;
  std::int64_t failures_in_a_row_ = 0;
};

}  // namespace

std::shared_ptr<Port> make_tcp_port(asio::io_context& io, ChooseAdmission choose) {
  return std::make_shared<TcpPort>(io, std::move(choose));
}

}  // namespace tidepool::net
