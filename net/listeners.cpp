#include "net/listeners.h"

#include <algorithm>
#include <asio/ip/v6_only.hpp>
#include <asio/steady_timer.hpp>

#include "core/format.h"
#include "net/asio_address.h"
#include "net/hub.h"
#include "net/socket_os.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::milliseconds kAcceptBackOff{100};
constexpr int kLongestBacklog = 65535;

}  // namespace

// One listening socket.
class Listeners::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& io, Hub& hub, const Endpoint& as_configured)
      : configured(as_configured), hub_(hub), socket_(io), timer_(io) {}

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
    socket_.async_accept(
        [self = shared_from_this()](std::error_code error, asio::ip::tcp::socket socket) {
          self->accepted(error, std::move(socket));
        });
  }

  // Connections that the system has already completed are served, not reset.
  void close() {
    std::error_code error;
    socket_.non_blocking(true, error);
    for (int i = 0; !error && i < kLongestBacklog; ++i) {
      asio::ip::tcp::socket socket = socket_.accept(error);
      if (!error) hub_.accept(std::move(socket), options);
    }
    socket_.close(error);
  }

  const Endpoint configured;  // Its port may be 0.
  Endpoint bound;
  std::shared_ptr<ListenerOptions> options;  // Shared with its connections.

 private:
  void accepted(std::error_code error, asio::ip::tcp::socket socket) {
    if (!error) hub_.accept(std::move(socket), options);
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

  Hub& hub_;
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
    std::shared_ptr<ListenerOptions>& options = slot.acceptor->options;
    if (!options || options->protocol != slot.options->protocol) {
      options = std::make_shared<ListenerOptions>();
    }
    *options = *slot.options;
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

    const auto acceptor = std::make_shared<Acceptor>(io_, hub_, slot->endpoint);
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

void Listeners::stop_taking_work() {
  for (const auto& acceptor : acceptors_) {
    const Protocol protocol = acceptor->options->protocol;
    if (protocol == Protocol::echo || protocol == Protocol::work) acceptor->close();
  }
}

}  // namespace tidepool::net
