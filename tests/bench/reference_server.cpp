#include "tests/bench/reference_server.h"

#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/write.hpp>
#include <deque>
#include <iostream>
#include <memory>
#include <string>

#include "service/verbs/verbs.h"

namespace tidepool::bench {
namespace {

using asio::ip::tcp;

std::string reply_to(std::string_view line) {
  namespace verbs = service::verbs;
  static const AppSettings no_settings;
  const std::string_view verb = line.substr(0, line.find(' '));
  const auto handler = verb == "WORK"    ? verbs::work
                       : verb == "SLEEP" ? verbs::sleep
                       : verb == "LOCK"  ? verbs::lock
                                         : verbs::echo;
  return "OK " + handler({line.substr(line.find(' ') + 1), {}, {}, no_settings}).text + '\n';
}

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(tcp::socket socket, const Dispatch& dispatch)
      : socket_(std::move(socket)), dispatch_(dispatch) {
    socket_.set_option(tcp::no_delay(true));
  }

  void read() {
    socket_.async_read_some(asio::buffer(chunk_),
                            [self = shared_from_this()](std::error_code error, std::size_t size) {
                              if (error) return;
                              self->receive({self->chunk_.data(), size});
                              self->read();
                            });
  }

 private:
  void receive(std::string_view bytes) {
    for (auto end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
      start(std::exchange(unfinished_, {}).append(bytes.substr(0, end)));
      bytes.remove_prefix(end + 1);
    }
    unfinished_ += bytes;
  }

  void start(std::string line) {
    dispatch_([self = shared_from_this(), slot = &replies_.emplace_back(), line = std::move(line)] {
      asio::post(self->executor_, [self, slot, reply = reply_to(line)]() mutable {
        *slot = std::move(reply);
        self->write();
      });
    });
  }

  void write() {
    if (!writing_.empty()) return;
    for (; !replies_.empty() && !replies_.front().empty(); replies_.pop_front()) {
      writing_ += replies_.front();
    }
    if (writing_.empty()) return;
    asio::async_write(socket_, asio::buffer(writing_),
                      [self = shared_from_this()](std::error_code error, std::size_t /*size*/) {
                        self->writing_.clear();
                        if (!error) self->write();
                      });
  }

  tcp::socket socket_;
  const tcp::socket::executor_type executor_ = socket_.get_executor();
  const Dispatch& dispatch_;
  std::array<char, 16 << 10> chunk_{};
  std::string unfinished_, writing_;
  std::deque<std::string> replies_;  // In request order; empty until its request has run.
};

void accept(tcp::acceptor& acceptor, const Dispatch& dispatch) {
  acceptor.async_accept([&](std::error_code error, tcp::socket socket) {
    if (!error) std::make_shared<Session>(std::move(socket), dispatch)->read();
    accept(acceptor, dispatch);
  });
}

}  // namespace

void serve(const Dispatch& dispatch) {
  asio::io_context io(1);
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::cout << "listening: work " << acceptor.local_endpoint() << '\n' << std::flush;
  accept(acceptor, dispatch);
  io.run();
}

}  // namespace tidepool::bench
