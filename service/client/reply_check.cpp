#include "service/client/reply_check.h"

#include <cstdint>

#include "core/text.h"
#include "service/client/request.h"

namespace tidepool::service {
namespace {

// About a fifth of a second. The replies to a longer WORK are only compared with each other.
constexpr std::uint64_t kMaxLoopsComputed = 100'000'000;

// Written apart from the server's WORK, or it would agree with any mistake there.
std::uint64_t work_result(std::uint64_t loops) {
  std::uint64_t x = 1;
  for (; loops > 0; --loops) {
    x = x * 6364136223846793005U + 1442695040888963407U;
    x ^= x >> 33;
  }
  return x;
}

bool never_started(std::string_view error) {
  const std::string_view code = error.substr(0, error.find(' '));
  return code == "busy" || code == "timeout" || code == "unavailable";
}

}  // namespace

ReplyCheck::ReplyCheck(std::string_view request) {
  const auto [verb, argument] = split_request(request);
  const auto number = core::parse_number<std::uint64_t>(core::trim(argument));
  if (verb == "ECHO") {
    expected_ = argument;
  } else if (verb == "PING") {
    expected_ = "PONG";
  } else if ((verb == "SLEEP" || verb == "LOCK") && number) {
    expected_ = std::to_string(*number);
  } else if (verb == "WORK" && number && *number <= kMaxLoopsComputed) {
    expected_ = std::to_string(work_result(*number));
  } else {
    expects_the_first_again_ = verb == "WORK";
  }
}

ReplyCheck::Grade ReplyCheck::judge(const net::ParsedReply& reply) {
  if (!reply.ok) return never_started(reply.content) ? Grade::refused : Grade::error;
  if (!expected_ && expects_the_first_again_) expected_ = reply.content;
  return !expected_ || reply.content == *expected_ ? Grade::ok : Grade::wrong;
}

}  // namespace tidepool::service
