#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "tidepool/handler.h"

namespace tidepool::net {

struct Refusal {
  // What HTTP tells apart, and the work protocol's codes do not.
  enum class Kind { by_code, forbidden, not_found };

  std::string_view code;  // One of the protocol's.
  std::string why;
  Kind kind = Kind::by_code;
};

// The way back to a client whose request waits without a worker. Any thread may use any copy, at
// any time. Only the first answer counts.
class Answer {
 public:
  using Content = std::variant<Reply, Refusal>;

  Answer(std::function<void(const Content&)> send, std::stop_token stop)
      : send_(std::move(send)), stop_(std::move(stop)) {}

  void give(const Content& content) const { send_(content); }

  // Set when the connection has closed. Its callbacks run on an I/O thread, and must not block.
  const std::stop_token& stop_token() const { return stop_; }

 private:
  std::function<void(const Content&)> send_;
  std::stop_token stop_;
};

// Called on an I/O thread, so it must not block. The request's views last until it returns.
using WaitingHandler = std::function<void(const Request&, Answer)>;

}  // namespace tidepool::net
