#include "net/transport/tls_channel.h"

#include "net/transport/openssl.h"

namespace tidepool::net {

// What OpenSSL has in place of a socket.
struct TlsChannel::Wire {
  static TlsChannel& channel_of(BIO* wire) { return *static_cast<TlsChannel*>(BIO_get_data(wire)); }

  static int read(BIO* wire, char* space, std::size_t size, std::size_t* taken) {
    std::string_view& input = channel_of(wire).input_;
    BIO_clear_retry_flags(wire);
    if (input.empty()) {
      BIO_set_retry_read(wire);
      return 0;
    }
    input.remove_prefix(*taken = input.copy(space, size));
    return 1;
  }

  static int write(BIO* wire, const char* bytes, std::size_t size, std::size_t* taken) {
    try {
      channel_of(wire).output_.append(bytes, *taken = size);
      return 1;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static long control(BIO* /*wire*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH;
  }

  static BIO* make(TlsChannel& channel) {
    static BIO_METHOD* const method = [] {
      BIO_METHOD* made = openssl::allocated(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tidepool"));
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made, control);
      return made;
    }();
    BIO* wire = openssl::allocated(BIO_new(method));
    BIO_set_data(wire, &channel);
    BIO_set_init(wire, 1);
    return wire;
  }
};

TlsChannel::TlsChannel(SSL_CTX* context) : ssl_(openssl::allocated(SSL_new(context)), SSL_free) {
  BIO* wire = Wire::make(*this);
  SSL_set_bio(ssl_.get(), wire, wire);
  (SSL_is_server(ssl_.get()) ? SSL_set_accept_state : SSL_set_connect_state)(ssl_.get());
}

TlsChannel::~TlsChannel() = default;

void TlsChannel::shake_hands(std::string_view& input) {
  input_ = input;
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result == 1) status_ = Status::open;
  note_result(result);
  if (status_ == Status::input_ended) {
    status_ = Status::failed;
    failure_ = "the other end gave up";
  }
  input = std::exchange(input_, {});
}

std::string_view TlsChannel::decrypt(std::string_view input, std::span<char> space) {
  input_ = input;
  std::size_t size = 0;
  // With room for a whole record, each read leaves no text behind.
  while (status_ == Status::open && !input_.empty()) {
    std::size_t more = 0;
    ERR_clear_error();
    note_result(SSL_read_ex(ssl_.get(), space.data() + size, space.size() - size, &more));
    size += more;
  }
  input_ = {};
  return {space.data(), size};
}

void TlsChannel::encrypt(std::string_view text) {
  constexpr std::size_t kRecordOverhead = 96;
  output_.reserve(output_.size() + text.size() +
                  (text.size() / kRecordBytes + 1) * kRecordOverhead);
  std::size_t all = 0;
  if (SSL_write_ex(ssl_.get(), text.data(), text.size(), &all) == 1) return;
  status_ = Status::failed;
  failure_ = openssl::take_error();
}

void TlsChannel::end_output() {
  if (status_ != Status::open && status_ != Status::input_ended) return;
  if ((SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) == 0) SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

// Either part of a header is in hand, or a whole one whose body is awaited.
bool TlsChannel::is_amid_record() const {
  return SSL_has_pending(ssl_.get()) == 1 ||
         std::string_view(SSL_rstate_string(ssl_.get())) == "RB";
}

void TlsChannel::note_result(int result) {
  if (result == 1) return;
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  status_ = error == SSL_ERROR_ZERO_RETURN ? Status::input_ended : Status::failed;
  if (status_ == Status::failed && failure_.empty()) failure_ = openssl::take_error();
  ERR_clear_error();
}

}  // namespace tidepool::net
