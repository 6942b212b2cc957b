#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/work/reply_parser.h"

namespace tidepool::service {

// Judges the replies to one request that is sent again and again. It knows what the built-in verbs
// answer, and takes any success from the others.
class ReplyCheck {
 public:
  enum class Grade { ok, refused, error, wrong };

  explicit ReplyCheck(std::string_view request);

  Grade judge(const net::ParsedReply& reply);

 private:
  std::optional<std::string> expected_;
  bool expects_the_first_again_ = false;
};

}  // namespace tidepool::service
