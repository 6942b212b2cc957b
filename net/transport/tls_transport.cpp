#include "net/transport/tls_transport.h"

#include <algorithm>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>

#include "core/log.h"

namespace tidepool::net {
namespace {

using Status = TlsChannel::Status;

constexpr std::chrono::seconds kHandshakeTimeout{10};
constexpr char kHandshakeRecord = 0x16;

// About what OpenSSL holds, beyond the state of an idle connection.
constexpr std::size_t kHandshakeBytes = 48 << 10;
constexpr std::size_t kRecordBufferBytes = 17 << 10;

// A large write is encrypted as it goes, so that it is not held twice.
constexpr std::size_t kBytesEncryptedAtOnce = 64 << 10;

// The limit on TLS's own unsent answers, for a client that provokes them and does not read.
constexpr std::size_t kMostWaitingOutput = 16 << 10;

}  // namespace

// During the handshake it reads for itself, and keeps a read() or write() for afterwards.
class TlsTransports::TlsTransport final : public Transport,
                                          private Transport::Receiver,
                                          public std::enable_shared_from_this<TlsTransport> {
 public:
  TlsTransport(TlsTransports& owner, std::shared_ptr<Transport> inner,
               const Certificate& certificate, const Endpoint& client, std::string_view first_bytes)
      : owner_(owner),
        inner_(std::move(inner)),
        client_(client),
        channel_(certificate.context.get()),
        handshake_(std::make_unique<Handshake>(owner.io_)),
        early_input_(first_bytes) {}

  void open(Transport::Receiver& receiver) override {
    receiver_ = &receiver;
    inner_->open(*this);
    handshake_->timer.async_wait([weak = weak_from_this()](std::error_code cancelled) {
      const auto self = weak.lock();
      if (!cancelled && self && self->receiver_ && self->handshake_) self->time_out();
    });
    if (early_input_.empty()) return inner_->read();
    soon([](TlsTransport& self) { self.received(std::exchange(self.early_input_, {})); });
  }

  void read() override {
    read_wanted_ = true;
    if (handshake_) return;
    if (early_input_.empty() && channel_.status() == Status::open) return inner_->read();
    soon([](TlsTransport& self) { self.deliver(std::exchange(self.early_input_, {})); });
  }

  std::size_t write(std::string bytes) override {
    unsent_ = std::move(bytes);
    return flush(0);
  }

  std::size_t unsent_bytes() const override {
    return (unsent_.empty() ? 0 : unsent_.capacity()) + inner_->unsent_bytes();
  }

  std::size_t unread_bytes() const override {
    if (handshake_) return handshake_->has_begun ? kHandshakeBytes : 0;
    return early_input_.size() + (channel_.is_amid_record() ? kRecordBufferBytes : 0);
  }

  void end_output() override {
    if (handshake_) return soon([](TlsTransport& self) { self.fail("it had no handshake"); });
    channel_.end_output();
    ending_ = true;
    flush(0);
  }

  std::size_t undelivered_bytes() override { return inner_->undelivered_bytes(); }
  bool is_delivering() override { return ending_ || inner_->is_delivering(); }
  bool is_reset() override { return inner_->is_reset(); }
  void set_keepalive(std::chrono::milliseconds idle) override { inner_->set_keepalive(idle); }

  // A client that has ended its input and been sent everything is told that nothing is missing.
  void close() override {
    if (!std::exchange(receiver_, nullptr)) return;
    closed_ = true;
    if (saw_end_ && unsent_bytes() == 0) {
      channel_.end_output();
      flush(0);
    }
    inner_->close();
  }

 private:
  struct Handshake {
    explicit Handshake(asio::io_context& io) : timer(io, kHandshakeTimeout) {}

    asio::steady_timer timer;
    bool has_begun = false;
    bool is_on_tls_thread = false;  // That thread then owns the channel and the early input.
  };

  template <typename Action>
  void soon(Action action) {
    asio::post(owner_.io_, [self = shared_from_this(), action] {
      if (self->receiver_) action(*self);
    });
  }

  void received(std::string_view bytes) override {
    if (!handshake_) return deliver(bytes);
    if (bytes.empty()) return fail("it left before the end of the TLS handshake");
    if (!std::exchange(handshake_->has_begun, true) && bytes.front() != kHandshakeRecord) {
      static log::Throttle plain_clients;
      plain_clients.warn("closed {}: it sent plain text to a TLS port; use https:// or --tls",
                         client_.text());
      return fail("it does not speak TLS");
    }
    early_input_ = bytes;
    handshake_->is_on_tls_thread = true;
    asio::post(owner_.handshakes_, [self = shared_from_this()]() mutable {
      if (!self->closed_) self->shake_hands();
      asio::io_context& io = self->owner_.io_;
      asio::post(io, [self = std::move(self)] {
        if (self->receiver_) self->shook_hands();
      });
    });
    receiver_->holding_changed();
  }

  // On the other thread.
  void shake_hands() {
    std::string_view rest = early_input_;
    channel_.shake_hands(rest);
    early_input_.erase(0, early_input_.size() - rest.size());
  }

  void shook_hands() {
    handshake_->is_on_tls_thread = false;
    early_input_.shrink_to_fit();
    if (channel_.status() == Status::open) handshake_.reset();
    const std::size_t gone = flush(0);
    if (channel_.status() == Status::failed) {
      static log::Throttle failures;
      failures.warn("closed {}: the TLS handshake failed: {}", client_.text(), channel_.failure());
      return fail(channel_.failure());
    }
    if (handshake_) {
      inner_->read();
    } else if (read_wanted_) {
      read();
    }
    receiver_->sent(gone);
  }

  void time_out() {
    static log::Throttle stalls;
    stalls.warn("closed {}: it did not finish a TLS handshake in {} s", client_.text(),
                kHandshakeTimeout.count());
    fail("the TLS handshake timed out");
  }

  // Many clients end their input with no more than TCP's own notice, which will do between records.
  void deliver(std::string_view bytes) {
    const std::string_view text = channel_.decrypt(bytes, owner_.text_buffer_);
    flush(0);
    if (channel_.status() == Status::failed) return fail("TLS: " + channel_.failure());
    if (channel_.output_bytes() > kMostWaitingOutput) return fail("TLS: it reads no alerts");
    if (text.empty() && channel_.status() == Status::open) {
      if (!bytes.empty()) {
        inner_->read();
        return receiver_->holding_changed();
      }
      if (channel_.is_amid_record()) return fail("TLS: its input was cut short");
    }
    saw_end_ = text.empty();
    read_wanted_ = false;
    receiver_->received(text);
  }

  void sent(std::size_t bytes) override { receiver_->sent(flush(bytes)); }

  // Writes all that it can. Returns how much of the receiver's text has newly gone, given that so
  // many bytes of records have.
  std::size_t flush(std::size_t gone) {
    while (inner_->unsent_bytes() == 0 && !(handshake_ && handshake_->is_on_tls_thread)) {
      if (!handshake_ && !unsent_.empty()) encrypt_more();
      if (channel_.output_bytes() == 0) {
        if (std::exchange(ending_, false)) inner_->end_output();
        break;
      }
      gone += inner_->write(channel_.take_output());
    }
    gone = std::min(gone, text_in_flight_);
    text_in_flight_ -= gone;
    return gone;
  }

  void encrypt_more() {
    const auto text = std::string_view(unsent_).substr(encrypted_, kBytesEncryptedAtOnce);
    channel_.encrypt(text);
    if (channel_.status() == Status::failed) {
      return soon([](TlsTransport& self) { self.fail("TLS: " + self.channel_.failure()); });
    }
    text_in_flight_ += text.size();
    encrypted_ += text.size();
    if (encrypted_ < unsent_.size()) return;
    std::string().swap(unsent_);
    encrypted_ = 0;
  }

  void fail(std::string_view why) { receiver_->failed(why); }
  void failed(std::string_view why) override { fail(why); }
  void holding_changed() override { receiver_->holding_changed(); }

  bool wants_large_reads() const override { return !handshake_ && receiver_->wants_large_reads(); }

  TlsTransports& owner_;
  const std::shared_ptr<Transport> inner_;
  const Endpoint client_;
  Transport::Receiver* receiver_ = nullptr;
  std::atomic<bool> closed_{false};
  TlsChannel channel_;
  std::unique_ptr<Handshake> handshake_;  // Until it is done.
  std::string early_input_;               // Read, and not yet given to the channel.
  std::string unsent_;
  std::size_t encrypted_ = 0;  // Of the unsent text.
  std::size_t text_in_flight_ = 0;
  bool read_wanted_ = false;
  bool saw_end_ = false;
  bool ending_ = false;
};

TlsTransports::TlsTransports(asio::io_context& io)
    : io_(io), keep_running_(handshakes_.get_executor()), thread_([this] {
        os::name_thread("tls");
        handshakes_.run();
      }) {}

TlsTransports::~TlsTransports() { keep_running_.reset(); }

std::shared_ptr<Transport> TlsTransports::wrap(std::shared_ptr<Transport> inner,
                                               const Certificate& certificate,
                                               const Endpoint& client,
                                               std::string_view first_bytes) {
  return std::make_shared<TlsTransport>(*this, std::move(inner), certificate, client, first_bytes);
}

}  // namespace tidepool::net
