#include "net/http/api_session.h"

#include <algorithm>

#include "core/log.h"
#include "net/http/exchange.h"
#include "net/http/site.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using Status = HttpRequestReader::Status;

constexpr core::Duration kTimeForHead = 5s;

// A body may take any time, if it keeps up 1,000 bytes a second and has no long silence.
constexpr core::Duration kTimeForBodyByte = 1ms;
constexpr core::Duration kLongestSilence = 10s;

}  // namespace

ApiSession::ApiSession(const ListenerOptions& listener) : access_(listener) {
  state_.reply_beginning = HttpEncoding::kBeginning;
}

void ApiSession::take(std::string_view& input, const Origin& origin, Intake& intake,
                      core::Instant now) {
  const std::size_t limit = intake.settings().limits.max_request_bytes;
  while (!input.empty() && intake.has_room() && !state_.ended) {
    const bool had_head = reader_.has_head();
    const std::size_t had_body_bytes = reader_.request().body.size();
    switch (reader_.feed(input, limit)) {
      case Status::incomplete:
        return await_the_rest(had_head, had_body_bytes, intake, now);
      case Status::invalid:
        return give_up(400, "bad_request",
                       fmt::format("that is not a valid HTTP request: {}", reader_.fault()),
                       intake);
      case Status::head_too_large:
        return give_up(431, "too_long", "the request line and headers are over 16 KiB", intake);
      case Status::body_too_large:
        return give_up(413, "too_long", fmt::format("a body may have at most {} bytes", limit),
                       intake);
      case Status::complete:
        serve(origin, intake, now);
        reader_.clear();
        state_.deadline = core::Instant::max();
    }
  }
}

void ApiSession::await_the_rest(bool had_head, std::size_t had_body_bytes, Intake& intake,
                                core::Instant now) {
  const HttpRequest& request = reader_.request();
  if (had_head) {
    const auto arrived = static_cast<core::Duration::rep>(request.body.size() - had_body_bytes);
    state_.deadline = std::min(state_.deadline + arrived * kTimeForBodyByte, now + kLongestSilence);
  } else if (reader_.has_head()) {
    state_.deadline = now + kLongestSilence;
    if (request.is_http_1_1 && request.lists("Expect", "100-continue")) {
      intake.add_reply("HTTP/1.1 100 Continue\r\n\r\n");
    }
  } else if (reader_.has_begun()) {
    state_.deadline = std::min(state_.deadline, now + kTimeForHead);
  }
}

void ApiSession::serve(const Origin& origin, Intake& intake, core::Instant now) {
  const HttpRequest& request = reader_.request();
  if (!request.keep_alive) state_.ended = "it asked for the connection to close";
  Exchange exchange(request, origin, access_, state_, intake, now);
  if (request.is_http_1_1 && !request.header("Host")) {
    return exchange.refuse({"bad_request", "HTTP/1.1 requires a Host header"});
  }
  const char* why = is_cross_site(request) ? "a web page may not use this listener" : nullptr;
  if (has_foreign_host(request, *origin.listener)) why = kForeignHost;
  if (!why) return intake.settings().api(exchange);

  static log::Throttle pages;
  pages.warn("refused a request from {}: {}", origin.client.text(), why);
  exchange.refuse({"unauthorized", why, Refusal::Kind::forbidden});
}

void ApiSession::end_of_input(const Origin& /*origin*/, Intake& intake, core::Instant /*now*/) {
  if (reader_.has_begun()) give_up(400, "bad_request", "the input ended within a request", intake);
}

void ApiSession::expire(Intake& intake) {
  give_up(408, "timeout", "the request took too long to arrive", intake);
}

void ApiSession::refuse_unfinished(Intake& intake) {
  intake.refuse_for_memory(HttpEncoding::closing(reader_.request()));
  state_.ended = "max_buffered_bytes";
}

void ApiSession::give_up(int status, std::string_view code, std::string_view why, Intake& intake) {
  intake.add_reply(HttpEncoding::closing(reader_.request()).wire(problem(status, code, why)));
  state_.ended = "its request could not be read";
}

}  // namespace tidepool::net
