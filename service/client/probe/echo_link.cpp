#include "service/client/probe/echo_link.h"

#include <asio/write.hpp>
#include <utility>

#include "service/client/stream.h"

namespace tidepool::service::probe {

EchoLink::EchoLink(Path& path, std::uint16_t port)
    : path_(path),
      server_(path.address, port),
      messages_(path.random(), path.options.size),
      socket_(path.io),
      alarm_(path.io) {}

void EchoLink::exchange(Done done) {
  done_ = std::move(done);
  if (socket_.is_open()) return send();
  const core::Instant turn = path_.take_turn();
  if (turn <= core::Clock::now()) return connect();
  alarm_.set(turn, [this] { connect(); });
}

void EchoLink::abandon() {
  done_ = nullptr;
  finish(went_silent());
}

void EchoLink::rest(core::Instant until, Done done) {
  done_ = std::move(done);
  alarm_.set(until, [this] { finish({}); });
  read();
}

void EchoLink::connect() {
  alarm_.set(core::Clock::now() + options_.timeout,
             [this] { finish(verdict_on_error(asio::error::timed_out)); });
  open_for(server_, socket_);
  sent_at_ = core::Clock::now();
  socket_.async_connect(server_,
                        handlers_.guard([this](std::error_code error) { connected(error); }));
}

void EchoLink::connected(std::error_code error) {
  // On this machine, a closed port can be given to the socket itself, which then echoes.
  std::error_code ignored;
  if (!error && socket_.local_endpoint(ignored) == server_) error = asio::error::connection_refused;
  // A closed port refuses; only a connection that was accepted can be reset.
  if (error == asio::error::connection_reset) {
    return finish(options_.connect ? Verdict{} : verdict_on_end(error), error);
  }
  if (error) return finish(verdict_on_error(error));
  if (options_.connect) return finish({});
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  send();
}

void EchoLink::send() {
  sent_ = messages_.make(echoes_);
  sent_at_ = core::Clock::now();
  alarm_.set(sent_at_ + options_.timeout, [this] {
    if (echoes_ > 0 || !reply_.empty()) return finish(went_silent());
    finish({Result::timeout,
            "it connects, but nothing comes back: another kind of service, or a "
            "proxy or firewall that holds the data"});
  });
  // The read reports any other error. Linux tells of a reset once, and then only of an end.
  const auto kept = std::make_shared<const std::string>(sent_);
  asio::async_write(socket_, asio::buffer(*kept),
                    handlers_.guard([this, kept](std::error_code error, std::size_t) {
                      if (error == asio::error::connection_reset) received(error, {});
                    }));
  read();
}

void EchoLink::read() {
  if (std::exchange(is_reading_, true)) return;
  socket_.async_read_some(
      asio::buffer(*inbox_),
      handlers_.guard([this, inbox = inbox_](std::error_code error, std::size_t size) {
        is_reading_ = false;
        received(error, {inbox->data(), size});
      }));
}

void EchoLink::received(const std::error_code& error, std::string_view bytes) {
  if (error) return finish(verdict_on_end(error), error);
  reply_ += bytes;
  if (!sent_.starts_with(reply_)) return finish(judge_difference(sent_, reply_, echoes_ > 0));
  if (reply_.size() < sent_.size()) return read();
  ++echoes_;
  finish({});
}

void EchoLink::finish(Verdict verdict, std::error_code error) {
  const Outcome outcome{std::move(verdict), options_.connect || !sent_.empty(),
                        core::Clock::now() - sent_at_, error};
  alarm_.cancel();
  sent_.clear();
  reply_.clear();
  if (!outcome.verdict.is_ok() || options_.connect) {
    handlers_.cancel();
    is_reading_ = false;
    socket_.close(error);
  }
  if (done_) std::exchange(done_, nullptr)(outcome);
}

Verdict EchoLink::verdict_on_end(const std::error_code& error) const {
  const std::string how = error == asio::error::eof ? "closed" : "reset";
  if (echoes_ > 0) {
    return {Result::refused, "it echoed, and then the connection was " + how +
                                 ": the server stopped, or a device on the path ended it"};
  }
  return {Result::not_echo, "it connects, and is " + how +
                                " without an echo: an allow list, TLS, or a proxy with no server"};
}

Verdict EchoLink::went_silent() {
  return {Result::timeout, "the echo stopped coming: the path or the server has stalled"};
}

}  // namespace tidepool::service::probe
