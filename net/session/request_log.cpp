#include "net/session/request_log.h"

#include <utility>

#include "core/log.h"
#include "core/text.h"

namespace tidepool::net {

std::string RequestLog::describe(std::string_view what, const Endpoint& client,
                                 std::string_view caller) {
  constexpr std::size_t kLongest = 200;
  return fmt::format("{} from {} with {}", what.substr(0, kLongest), client.text(), caller);
}

void RequestLog::add(std::uint64_t number, std::string description, core::Instant began) {
  entries_.push_back({number, std::move(description), began});
}

// An HTTP status and an error's code are both the second word of their reply.
void RequestLog::reply_begins(std::uint64_t number, std::string_view wire) {
  if (entries_.empty() || entries_.front().number != number) return;
  if (wire.starts_with("OK") || wire.starts_with("DATA")) return write_first("ok");
  core::take_word(wire);
  write_first(core::take_word(wire));
}

void RequestLog::connection_closed() {
  while (!entries_.empty()) write_first("unanswered");
}

void RequestLog::write_first(std::string_view outcome) {
  const Entry entry = std::move(entries_.front());
  entries_.pop_front();
  log::info("request {}: {} after {:.1f} ms", entry.description, outcome,
            1000 * core::to_seconds(core::Clock::now() - entry.began));
}

}  // namespace tidepool::net
