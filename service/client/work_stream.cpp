#include "service/client/work_stream.h"

#include <stdexcept>
#include <utility>

#include "core/text.h"

namespace tidepool::service {

void WorkStream::open(const Endpoints& endpoints, std::string greeting) {
  greeting_ = std::move(greeting);
  connect(endpoints);
}

void WorkStream::connected() {
  queue(std::exchange(greeting_, {}));
  flush();
}

void WorkStream::received(std::string_view bytes) {
  std::string_view rest = unfinished_ += bytes;
  try {
    take_replies(rest);
  } catch (const std::runtime_error& not_a_reply) {
    fail(not_a_reply.what());
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
  if (is_open()) progressed();
}

void WorkStream::written() {
  if (is_open()) progressed();
}

void WorkStream::take_replies(std::string_view& input) {
  const core::Instant now = core::Clock::now();
  while (!is_closed()) {
    auto reply = net::take_reply(input);
    if (!reply) break;
    if (was_greeted_) {
      replied(*reply, now);
    } else {
      greeted(*reply);
    }
  }
}

void WorkStream::greeted(const net::ParsedReply& reply) {
  if (!reply.ok) return fail("ERR " + core::escape_controls(reply.content));
  was_greeted_ = true;
  opened();
}

}  // namespace tidepool::service
