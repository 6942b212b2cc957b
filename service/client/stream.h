#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "service/client/client.h"

namespace tidepool::service {

// Where to connect, and how.
struct Endpoints {
  std::vector<asio::ip::tcp::endpoint> addresses;
  std::shared_ptr<const net::TlsClient> tls;
};

// Throws std::runtime_error.
Endpoints resolve(asio::io_context& io, const ServerAddress& server);

// Readies a socket to connect there. If that fails, so will the connect, with the cause.
void open_for(const asio::ip::tcp::endpoint& server, asio::ip::tcp::socket& socket);

// A client's bytes to and from a server, over TCP or TLS. It belongs to the thread that runs its
// I/O context, and must live until that context has stopped running.
class Stream {
 public:
  explicit Stream(asio::io_context& io) : socket_(io) {}
  virtual ~Stream() = default;

  // Takes the first address that accepts.
  void connect(const Endpoints& endpoints);

  void close();

  // Closes with a reset, which makes the server cancel this client's work.
  void abort();

  bool is_closed() const { return is_closed_; }
  const asio::ip::tcp::endpoint& server() const { return server_; }

 protected:
  // Once connected.
  void queue(std::string_view wire) { outbox_ += wire; }
  std::size_t queued_bytes() const { return outbox_.size(); }
  void flush();

  void fail(const std::string& why);

  virtual void connected() = 0;
  virtual void received(std::string_view bytes) = 0;
  virtual void written() {}
  virtual void ended();

  // The stream is closed by then, and nothing else is called afterwards.
  virtual void failed(const std::string& why) = 0;

 private:
  void try_addresses(std::vector<asio::ip::tcp::endpoint> untried);  // The last is next.
  void begin();
  void read();
  void take(std::string_view bytes);
  bool shake_hands(std::string_view& bytes);

  asio::ip::tcp::socket socket_;
  asio::ip::tcp::endpoint server_;
  std::shared_ptr<const net::TlsClient> trust_;
  std::unique_ptr<net::TlsChannel> tls_;
  std::string outbox_, in_flight_;
  std::vector<char> inbox_, text_;
  bool has_heard_ = false;
  bool is_closed_ = false;
};

}  // namespace tidepool::service
