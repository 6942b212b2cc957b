#include "service/client/stream.h"

#include <asio/write.hpp>
#include <stdexcept>
#include <utility>

#include "net/transport/socket_error.h"
#include "net/transport/socket_os.h"

namespace tidepool::service {
namespace {

using Status = net::TlsChannel::Status;

// Small, since there may be thousands of streams. It doubles whenever a read fills it.
constexpr std::size_t kFirstInboxBytes = 512;
constexpr std::size_t kMostInboxBytes = 256 << 10;

// A TLS server begins with a handshake record or an alert.
bool begins_tls(char first) { return first == 0x16 || first == 0x15; }

}  // namespace

Endpoints resolve(asio::io_context& io, const ServerAddress& server) {
  asio::error_code error;
  const auto entries = asio::ip::tcp::resolver(io).resolve(
      server.host, server.port, asio::ip::resolver_base::numeric_service, error);
  if (error)
    throw std::runtime_error("cannot resolve " + server.host + ": " + net::describe(error));
  Endpoints endpoints{.tls = server.tls};
  for (const auto& entry : entries) endpoints.addresses.push_back(entry.endpoint());
  return endpoints;
}

void open_for(const asio::ip::tcp::endpoint& server, asio::ip::tcp::socket& socket) {
  asio::error_code error;
  socket.close(error);
  socket.open(server.protocol(), error);
  if (!error && server.address().is_loopback()) {
    net::accept_refusal_at_once(static_cast<net::NativeSocket>(socket.native_handle()));
  }
}

void Stream::connect(const Endpoints& endpoints) {
  trust_ = endpoints.tls;
  try_addresses({endpoints.addresses.rbegin(), endpoints.addresses.rend()});
}

void Stream::try_addresses(std::vector<asio::ip::tcp::endpoint> untried) {
  server_ = untried.back();
  untried.pop_back();
  open_for(server_, socket_);
  socket_.async_connect(server_,
                        [this, untried = std::move(untried)](const asio::error_code& error) {
                          if (is_closed_) return;
                          if (!error) return begin();
                          if (untried.empty())
                            return fail("cannot connect: " + net::describe(error));
                          try_addresses(untried);
                        });
}

void Stream::begin() {
  asio::error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  // From here on any close but close() is a reset, the one that follows Ctrl+C among them.
  socket_.set_option(asio::socket_base::linger(true, 0), ignored);
  inbox_.resize(kFirstInboxBytes);
  read();
  if (!trust_) return connected();
  tls_ = trust_->open_channel();
  std::string_view nothing;
  shake_hands(nothing);
}

void Stream::close() {
  asio::error_code ignored;
  socket_.set_option(asio::socket_base::linger(false, 0), ignored);
  if (tls_ && in_flight_.empty()) {
    tls_->end_output();
    socket_.non_blocking(true, ignored);
    socket_.write_some(asio::buffer(tls_->take_output()), ignored);
  }
  abort();
}

void Stream::abort() {
  is_closed_ = true;
  asio::error_code ignored;
  socket_.close(ignored);
}

void Stream::flush() {
  if (!in_flight_.empty() || is_closed_) return;
  if (tls_) {
    if (!outbox_.empty()) tls_->encrypt(outbox_);
    outbox_.clear();
    in_flight_ = tls_->take_output();
  } else {
    std::swap(outbox_, in_flight_);
  }
  if (in_flight_.empty()) return;
  asio::async_write(socket_, asio::buffer(in_flight_),
                    [this](const asio::error_code& error, std::size_t) {
                      // The read will fail too, after any reply that says why.
                      if (error || is_closed_) return;
                      in_flight_.clear();
                      written();
                      flush();
                    });
}

void Stream::read() {
  socket_.async_read_some(asio::buffer(inbox_),
                          [this](const asio::error_code& error, std::size_t size) {
                            if (is_closed_) return;
                            if (error == asio::error::eof) return ended();
                            if (error) return fail("the connection broke: " + net::describe(error));
                            take({inbox_.data(), size});
                            if (is_closed_) return;
                            if (size == inbox_.size() && size < kMostInboxBytes)
                              inbox_.resize(2 * size);
                            flush();
                            read();
                          });
}

void Stream::take(std::string_view bytes) {
  const bool is_first = !std::exchange(has_heard_, true);
  if (!tls_) return received(bytes);
  if (is_first && !begins_tls(bytes.front())) return fail("that port does not speak TLS");
  if (tls_->status() == Status::handshaking && !shake_hands(bytes)) return;

  text_.resize(inbox_.size() + net::TlsChannel::kRecordBytes);
  const std::string_view text = tls_->decrypt(bytes, text_);
  if (!text.empty()) received(text);
  if (is_closed_) return;
  if (tls_->status() == Status::failed) return fail("TLS failed: " + tls_->failure());
  if (tls_->status() == Status::input_ended) ended();
}

// True once it is done.
bool Stream::shake_hands(std::string_view& bytes) {
  tls_->shake_hands(bytes);
  flush();
  if (tls_->status() == Status::failed) fail("the TLS handshake failed: " + tls_->failure());
  if (tls_->status() != Status::open) return false;
  connected();
  return !is_closed_;
}

void Stream::ended() {
  fail(std::string("the server closed the connection") +
       (has_heard_ || tls_ ? "" : "; if that port speaks TLS, add --tls"));
}

void Stream::fail(const std::string& why) {
  if (is_closed_) return;
  abort();
  failed(why);
}

}  // namespace tidepool::service
