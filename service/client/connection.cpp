#include "service/client/connection.h"

#include <asio/connect.hpp>
#include <asio/write.hpp>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "core/text.h"

namespace tidepool::service {
namespace {

// Small, since there may be thousands of connections. It doubles whenever a read fills it.
constexpr std::size_t kFirstInboxBytes = 512;

}  // namespace

Endpoints resolve(asio::io_context& io, const ServerAddress& server) {
  asio::error_code error;
  const auto entries = asio::ip::tcp::resolver(io).resolve(
      server.host, server.port, asio::ip::resolver_base::numeric_service, error);
  if (error) throw std::runtime_error("cannot resolve " + server.host + ": " + error.message());
  Endpoints endpoints;
  for (const auto& entry : entries) endpoints.push_back(entry.endpoint());
  return endpoints;
}

void Connection::open(const Endpoints& endpoints, std::string greeting) {
  asio::async_connect(socket_, endpoints,
                      [this, greeting = std::move(greeting)](
                          const asio::error_code& error, const asio::ip::tcp::endpoint& server) {
                        if (error) return fail("cannot connect: " + error.message());
                        server_ = server;
                        if (state_ == State::connecting) connected(greeting);
                      });
}

void Connection::connected(std::string_view greeting) {
  asio::error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  // From here on any close but close() is a reset, the one that follows Ctrl+C among them.
  socket_.set_option(asio::socket_base::linger(true, 0), ignored);
  inbox_.resize(kFirstInboxBytes);
  read();
  state_ = greeting.empty() ? State::open : State::greeting;
  if (is_open()) return opened();
  queue(greeting);
  flush();
}

void Connection::close() {
  asio::error_code ignored;
  socket_.set_option(asio::socket_base::linger(false, 0), ignored);
  abort();
}

void Connection::abort() {
  state_ = State::closed;
  asio::error_code ignored;
  socket_.close(ignored);
}

void Connection::flush() {
  if (outbox_.empty() || !in_flight_.empty()) return;
  std::swap(outbox_, in_flight_);
  asio::async_write(socket_, asio::buffer(in_flight_),
                    [this](const asio::error_code& error, std::size_t) {
                      // The read will fail too, after any reply that says why.
                      if (error) return;
                      in_flight_.clear();
                      carry_on();
                    });
}

void Connection::read() {
  socket_.async_read_some(asio::buffer(inbox_) + inbox_used_,
                          [this](const asio::error_code& error, std::size_t size) {
                            if (error == asio::error::eof)
                              return fail("the server closed the connection");
                            if (error) return fail("the connection broke: " + error.message());
                            inbox_used_ += size;
                            try {
                              take_replies();
                            } catch (const std::runtime_error& not_a_reply) {
                              fail(not_a_reply.what());
                            }
                            if (state_ != State::closed) read();
                            carry_on();
                          });
}

void Connection::take_replies() {
  const core::Instant now = core::Clock::now();
  const bool was_full = inbox_used_ == inbox_.size();
  std::string_view rest(inbox_.data(), inbox_used_);
  while (state_ != State::closed) {
    auto reply = net::take_reply(rest);
    if (!reply) break;
    if (is_open()) {
      replied(*reply, now);
    } else {
      greeted(*reply);
    }
  }
  if (rest.size() < inbox_used_) std::memmove(inbox_.data(), rest.data(), rest.size());
  inbox_used_ = rest.size();
  if (was_full) inbox_.resize(2 * inbox_.size());
}

void Connection::greeted(const net::ParsedReply& reply) {
  if (!reply.ok) return fail("ERR " + core::escape_controls(reply.content));
  state_ = State::open;
  opened();
}

void Connection::carry_on() {
  if (!is_open()) return;
  progressed();
  flush();
}

void Connection::fail(const std::string& why) {
  if (state_ == State::closed) return;
  abort();
  failed(why);
}

}  // namespace tidepool::service
