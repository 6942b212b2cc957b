#include "net/transport/tcp_transport.h"

#include <algorithm>

#include "net/transport/socket_error.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

// Windows reports a write only when all of it has gone, and a slow reader must be seen to move.
constexpr std::size_t kLargestPendingWrite = 256 << 10;

// Its pending operations keep it alive, since they use its buffers.
class TcpTransport final : public Transport, public std::enable_shared_from_this<TcpTransport> {
 public:
  TcpTransport(TcpSocket socket, ReadBuffer& shared_buffer)
      : socket_(std::move(socket)), shared_buffer_(shared_buffer) {}

  void open(Receiver& receiver) override { receiver_ = &receiver; }

  void read() override {
    socket_.async_read_some(asio::buffer(own_buffer_),
                            [self = shared_from_this()](std::error_code error, std::size_t size) {
                              if (self->receiver_) self->on_read(error, size);
                            });
  }

  std::size_t write(std::string bytes) override {
    std::error_code reported_by_the_next_write;
    const std::size_t size = socket_.write_some(asio::buffer(bytes), reported_by_the_next_write);
    if (size < bytes.size()) {
      unsent_ = std::move(bytes);
      offset_ = size;
      write_unsent();
    }
    return size;
  }

  std::size_t unsent_bytes() const override { return unsent_.empty() ? 0 : unsent_.capacity(); }

  void end_output() override {
    std::error_code reported_by_the_next_read;
    socket_.shutdown(asio::socket_base::shutdown_send, reported_by_the_next_read);
  }

  std::size_t undelivered_bytes() override { return unacknowledged_bytes(native()); }
  bool is_delivering() override { return has_unacknowledged_output(native()); }
  bool is_reset() override { return is_broken(native()); }
  void set_keepalive(std::chrono::milliseconds idle) override {
    net::set_keepalive(native(), idle);
  }

  void close() override {
    receiver_ = nullptr;
    std::error_code ignored;
    socket_.cancel(ignored);  // Under Wine, a blocked write outlives the socket's closing.
    socket_.close(ignored);
  }

 private:
  NativeSocket native() { return static_cast<NativeSocket>(socket_.native_handle()); }

  void on_read(std::error_code error, std::size_t size) {
    if (error && error != asio::error::eof) return receiver_->failed(describe(error));
    if (size < own_buffer_.size() || !receiver_->wants_large_reads()) {
      return receiver_->received({own_buffer_.data(), size});
    }
    std::ranges::copy(own_buffer_, shared_buffer_.begin());
    size += socket_.read_some(asio::buffer(shared_buffer_) + size, error);
    if (error && error != asio::error::eof && error != asio::error::would_block) {
      return receiver_->failed(describe(error));
    }
    receiver_->received({shared_buffer_.data(), size});
  }

  void write_unsent() {
    socket_.async_write_some(asio::buffer(asio::buffer(unsent_) + offset_, kLargestPendingWrite),
                             [self = shared_from_this()](std::error_code error, std::size_t size) {
                               if (self->receiver_) self->on_written(error, size);
                             });
  }

  void on_written(std::error_code error, std::size_t size) {
    if (error) return receiver_->failed(describe(error));
    offset_ += size;
    if (offset_ < unsent_.size()) {
      write_unsent();
    } else {
      std::string().swap(unsent_);
    }
    receiver_->sent(size);
  }

  TcpSocket socket_;
  ReadBuffer& shared_buffer_;
  Receiver* receiver_ = nullptr;
  std::string unsent_;
  std::size_t offset_ = 0;
  std::array<char, 2048> own_buffer_;  // Small, since every idle connection has one.
};

}  // namespace

std::shared_ptr<Transport> make_tcp_transport(TcpSocket socket, ReadBuffer& shared_buffer) {
  std::error_code error;
  socket.set_option(asio::ip::tcp::no_delay(true), error);
  socket.non_blocking(true, error);
  if (error) return nullptr;
  return std::make_shared<TcpTransport>(std::move(socket), shared_buffer);
}

}  // namespace tidepool::net
