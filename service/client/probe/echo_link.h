#pragma once

#include <algorithm>
#include <asio/ip/tcp.hpp>
#include <functional>
#include <memory>
#include <string>

#include "service/client/probe/message.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {

// A TCP connection to an echo server, which is made when it is needed and closed at any fault. It
// does one thing at a time, and may be destroyed at any time but within its own handlers.
class EchoLink {
 public:
  struct Outcome {
    Verdict verdict;
    bool was_sent = false;
    core::Duration round_trip{};
    std::error_code error;  // If the connection ended.
  };
  using Done = std::function<void(const Outcome&)>;

  EchoLink(Path& path, std::uint16_t port);

  // Sends a message and checks every byte that comes back. With --connect, only connects.
  void exchange(Done done);

  // After an exchange: stays silent until then, and says at once if the connection ends.
  void rest(core::Instant until, Done done);

  // Gives up an exchange or a rest without calling its `done`.
  void abandon();

  // After an exchange, for other uses.
  asio::ip::tcp::socket& socket() { return socket_; }

  Verdict verdict_on_end(const std::error_code& error) const;
  static Verdict went_silent();

 private:
  void connect();
  void connected(std::error_code error);
  void send();
  void read();
  void received(const std::error_code& error, std::string_view bytes);
  void finish(Verdict verdict, std::error_code error = {});

  Path& path_;
  const Options& options_ = path_.options;
  const asio::ip::tcp::endpoint server_;
  const Messages messages_;
  asio::ip::tcp::socket socket_;
  Alarm alarm_;
  HandlerGuard handlers_;
  Done done_;
  std::uint64_t echoes_ = 0;
  std::string sent_, reply_;  // Empty between exchanges.
  core::Instant sent_at_;
  bool is_reading_ = false;
  SharedBuffer inbox_ = make_buffer(std::max<std::size_t>(options_.size, 256));
};

}  // namespace tidepool::service::probe
