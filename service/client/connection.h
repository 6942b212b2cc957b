#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/time.h"
#include "net/work/reply_parser.h"
#include "service/client/client.h"

namespace tidepool::service {

using Endpoints = std::vector<asio::ip::tcp::endpoint>;

// Throws std::runtime_error.
Endpoints resolve(asio::io_context& io, const ServerAddress& server);

// The client's end of a work connection. It belongs to the thread that runs its I/O context, and
// must live until that context has stopped running.
class Connection {
 public:
  explicit Connection(asio::io_context& io) : socket_(io) {}
  virtual ~Connection() = default;

  // Takes the first endpoint that accepts. The greeting, unless empty, is a framed request that
  // must be answered OK before the connection counts as open.
  void open(const Endpoints& endpoints, std::string greeting);

  void close();

  // Closes with a reset, which makes the server cancel this client's work.
  void abort();

  bool is_open() const { return state_ == State::open; }
  const asio::ip::tcp::endpoint& server() const { return server_; }

 protected:
  void queue(std::string_view wire) { outbox_ += wire; }
  std::size_t queued_bytes() const { return outbox_.size(); }
  void flush();

  virtual void opened() = 0;
  virtual void replied(net::ParsedReply& reply, core::Instant now) = 0;

  // After each read and each write: the time to queue more, which is then flushed.
  virtual void progressed() {}

  // The connection is closed by then, and nothing else is called afterwards.
  virtual void failed(const std::string& why) = 0;

 private:
  enum class State { connecting, greeting, open, closed };

  void connected(std::string_view greeting);
  void read();
  void take_replies();
  void greeted(const net::ParsedReply& reply);
  void carry_on();
  void fail(const std::string& why);

  asio::ip::tcp::socket socket_;
  asio::ip::tcp::endpoint server_;
  State state_ = State::connecting;
  std::string outbox_, in_flight_;
  std::vector<char> inbox_;
  std::size_t inbox_used_ = 0;
};

}  // namespace tidepool::service
