#include "net/listen/listeners.h"

#include <algorithm>
#include <asio/ip/v6_only.hpp>
#include <asio/steady_timer.hpp>

#include "core/log.h"
#include "net/asio_address.h"
#include "net/listen/admission.h"
#include "net/listen/bind_error.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::milliseconds kAcceptBackOff{100};
constexpr int kLongestBacklog = 65535;

}  // namespace

// One listening socket.
class Listeners::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& io, Choose choose, const Endpoint& as_configured)
      : configured(as_configured), choose_(std::move(choose)), socket_(io), timer_(io) {}

  std::error_code open(const Endpoint& endpoint) {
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

  bool is_open() const { return socket_.is_open(); }

  void accept() {
    if (!is_open() || std::exchange(accepting_, true)) return;
    Admission& admission = choose_(options->protocol);
    socket_.async_accept(admission.context(), [self = shared_from_this(), &admission](
                                                  std::error_code error, TcpSocket socket) {
      if (!error) admission.hand_over(std::move(socket), {self->id, self->options});
      self->accept_next(error);
    });
  }

  // Connections that the system has already completed are served, not reset.
  void close() {
    std::error_code error;
    socket_.non_blocking(true, error);
    for (int i = 0; !error && i < kLongestBacklog; ++i) {
      Admission& admission = choose_(options->protocol);
      TcpSocket socket = socket_.accept(admission.context(), error);
      if (!error) admission.hand_over(std::move(socket), {id, options});
    }
    socket_.close(error);
  }

  const Endpoint configured;  // Its port may be 0.
  Endpoint bound;
  std::uint32_t id = 0;  // Changes with its protocol.
  std::shared_ptr<const ListenerOptions> options;

 private:
  void accept_next(std::error_code error) {
    // A client that has already left shows as one of many errors, and must not delay those behind
    // it. More in a row than the backlog holds are the listener's own.
    failures_in_a_row_ = error ? failures_in_a_row_ + 1 : 0;
    if (!is_out_of_resources(error) && failures_in_a_row_ <= kLongestBacklog) {
      accepting_ = false;
      return accept();
    }
    failures_.warn("cannot accept connections on {}: {}", bound.text(), error.message());
    timer_.expires_after(kAcceptBackOff);
    timer_.async_wait([self = shared_from_this()](std::error_code) {
      self->accepting_ = false;
      self->accept();
    });
  }

  const Choose choose_;
  asio::ip::tcp::acceptor socket_;
  asio::steady_timer timer_;
  bool accepting_ = false;
  std::int64_t failures_in_a_row_ = 0;
  log::Throttle failures_;
};

// One address of a wanted listener.
struct Listeners::Slot {
  const ListenerOptions* options;
  Endpoint endpoint;
  bool is_second_family;  // It may be missing, and shares the port that the first was given.
  std::shared_ptr<Acceptor> acceptor;
};

std::vector<Listening> Listeners::configure(const std::vector<ListenerOptions>& wanted) {
  thread_.check();
  Acceptors unused = acceptors_;
  std::vector<Slot> slots;
  for (const ListenerOptions& options : wanted) {
    bool is_second_family = false;
    for (const IpAddress& address : options.addresses()) {
      Slot slot{&options, {address, options.port}, std::exchange(is_second_family, true)};
      const auto kept = std::ranges::find_if(unused, [&](const auto& old) {
        return old->is_open() && old->configured == slot.endpoint &&
               (options.port != 0 || old->options->protocol == options.protocol);
      });
      if (kept != unused.end()) {
        slot.acceptor = *kept;
        unused.erase(kept);
      }
      slots.push_back(slot);
    }
  }

  try {
    // Those that may need an old socket closed go last, when little else can fail.
    bind(slots, unused, false);
    bind(slots, unused, true);
  } catch (const BindError&) {
    slots.clear();
    for (const auto& old : unused) {
      if (old->is_open()) continue;
      if (const std::error_code error = old->open(old->bound)) {
        log::error("cannot listen on {} again: {}", old->bound.text(), error.message());
      }
      old->accept();
    }
    throw;
  }

  for (const auto& old : unused) old->close();
  acceptors_.clear();
  std::vector<Listening> listening;
  for (const Slot& slot : slots) {
    if (!slot.acceptor) continue;
    auto& options = slot.acceptor->options;
    if (!options || options->protocol != slot.options->protocol) slot.acceptor->id = ++last_id_;
    options = std::make_shared<const ListenerOptions>(*slot.options);
    slot.acceptor->accept();
    acceptors_.push_back(slot.acceptor);
    listening.push_back({options->protocol, slot.acceptor->bound});
  }
  return listening;
}

void Listeners::bind(std::vector<Slot>& slots, Acceptors& unused, bool overlapping) {
  for (auto slot = slots.begin(); slot != slots.end(); ++slot) {
    const auto has_same_port = [&](const auto& old) {
      return old->bound.port == slot->endpoint.port;
    };
    if (slot->acceptor || std::ranges::any_of(unused, has_same_port) != overlapping) continue;

    const auto acceptor = std::make_shared<Acceptor>(io_, choose_, slot->endpoint);
    Endpoint endpoint = slot->endpoint;
    if (slot->is_second_family) endpoint.port = std::prev(slot)->acceptor->bound.port;
    std::error_code error = acceptor->open(endpoint);
    if (error && overlapping) {
      for (const auto& old : unused) {
        if (has_same_port(old)) old->close();
      }
      error = acceptor->open(endpoint);
    }
    if (error && slot->endpoint.port != endpoint.port) error = acceptor->open(slot->endpoint);

    const bool missing =
        is_missing_address(error) || error == asio::error::address_family_not_supported;
    if (!error) {
      slot->acceptor = acceptor;
    } else if (!missing || !slot->is_second_family) {
      const std::string_view advice =
          missing ? "this machine does not have that address" : bind_advice(error);
      throw BindError(fmt::format("cannot listen on {}: {}{}{}", endpoint.text(), error.message(),
                                  advice.empty() ? "" : "; ", advice),
                      missing);
    }
  }
}

ListenerTable Listeners::table() const {
  ListenerTable table;
  for (const auto& acceptor : acceptors_) table.emplace(acceptor->id, acceptor->options);
  return table;
}

void Listeners::stop_taking_work() {
  thread_.check();
  for (const auto& acceptor : acceptors_) {
    if (!is_for_monitoring(acceptor->options->protocol)) acceptor->close();
  }
}

}  // namespace tidepool::net
