#include "net/http/http_session.h"

#include <algorithm>

#include "core/format.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

constexpr core::Duration kTimeForHead = 5s;

// A body may take any time, if it keeps up 1,000 bytes a second and has no long silence.
constexpr core::Duration kTimeForBodyByte = 1ms;
constexpr core::Duration kLongestSilence = 10s;

Error not_http(std::string_view fault) {
  return {ErrorCode::bad_request, fmt::format("that is not a valid HTTP request: {}", fault)};
}

Error over(const BodyLimit& limit) {
  return {ErrorCode::too_long,
          fmt::format("a body may have at most {} bytes; raise {}", limit.bytes, limit.setting)};
}

}  // namespace

HttpSession::HttpSession(const ListenerOptions& listener) : access_(listener) {
  state_.reply_beginning = HttpEncoding::kBeginning;
}

HttpSession::HttpSession(const ListenerOptions& listener, Reporter& reporter,
                         const ServerCounters& counters)
    : access_(listener) {
  const auto report = [&reporter, &counters](Exchange& asked) {
    if (!asked.require_method("GET, HEAD")) return;
    HttpResponse response = reporter.http_get(asked.request().path, counters.stats());
    response.security_policy =
        "default-src 'none'; connect-src 'self'; img-src data:; script-src 'self'; "
        "style-src 'self'";
    asked.respond(response);
  };
  monitor_routes_.push_back({"**", "", HttpRoute::OpenTo::anyone, "", report});
}

void HttpSession::start(Intake& /*intake*/, core::Instant now) {
  if (is_monitor()) state_.deadline = now + kTimeForHead;
}

void HttpSession::take(std::string_view& input, const Origin& origin, Intake& intake,
                       core::Instant now) {
  const Context context{origin, intake, now};
  while (!input.empty() && intake.has_room() && !state_.ended) {
    if (body_) {
      take_body(input, context);
    } else {
      take_head(input, context);
    }
    if (body_ && body_->is_complete() && !state_.ended) end_request(context);
  }
}

void HttpSession::take_head(std::string_view& input, const Context& context) {
  if (!head_.has_begun()) {
    progress_.began = context.now;
    access_.sign_out();  // Each request brings its own proof.
  }
  switch (head_.feed(input)) {
    case HttpRequestReader::Status::incomplete:
      if (head_.has_begun())
        state_.deadline = std::min(state_.deadline, context.now + kTimeForHead);
      return;
    case HttpRequestReader::Status::invalid:
      return give_up(not_http(head_.fault()), context);
    case HttpRequestReader::Status::too_large:
      return give_up({ErrorCode::head_too_long, "the request line and headers are over 16 KiB"},
                     context);
    case HttpRequestReader::Status::complete:
      return decide(context, !input.empty());
  }
}

void HttpSession::decide(const Context& context, bool has_more_input) {
  const HttpRequest& request = head_.request();
  const ServerSettings& settings = context.intake.settings();
  if (!is_monitor() && request.is_http_1_1 && !request.header("Host")) {
    return give_up(not_http("HTTP/1.1 requires a Host header"), context);
  }

  // A body that is not wanted is skipped, unless it may be large or may never come.
  const bool awaits_continue =
      request.body_size != 0U && request.is_http_1_1 && request.lists("Expect", "100-continue");
  const bool can_skip_body = !awaits_continue && request.body_size &&
                             *request.body_size <= settings.limits.max_request_bytes;
  exchange(context, is_monitor() || !request.keep_alive || !can_skip_body)
      .dispatch(is_monitor() ? monitor_routes_ : settings.api);

  body_.emplace(request.body_size);
  state_.deadline = context.now + kLongestSilence;
  if (!progress_.sink) return;
  if (request.body_size > progress_.limit.bytes) return give_up(over(progress_.limit), context);
  if (awaits_continue && !has_more_input) context.intake.add_reply("HTTP/1.1 100 Continue\r\n\r\n");
}

void HttpSession::take_body(std::string_view& input, const Context& context) {
  const std::string_view content = body_->next(input);
  if (body_->is_invalid()) return give_up(not_http("its chunks are malformed"), context);
  const auto earned = static_cast<core::Duration::rep>(content.size()) * kTimeForBodyByte;
  state_.deadline = std::min(state_.deadline + earned, context.now + kLongestSilence);

  BodySink* const sink = progress_.sink.get();
  if (!sink || content.empty()) return;
  body_bytes_ += content.size();
  if (body_bytes_ > progress_.limit.bytes) return give_up(over(progress_.limit), context);
  if (const auto error = sink->write(content)) return give_up(*error, context);
  if (!body_->is_complete() && sink->is_backed_up())
    sink->when_drained(context.intake.pause_input());
}

void HttpSession::end_request(const Context& context) {
  if (progress_.sink) {
    Exchange answered = exchange(context, !head_.request().keep_alive);
    progress_.sink->finish(answered);
  }
  drop_unfinished();
  state_.deadline = core::Instant::max();
}

void HttpSession::end_of_input(const Origin& origin, Intake& intake, core::Instant now) {
  if (head_.has_begun()) give_up(not_http("the input ended within it"), {origin, intake, now});
}

void HttpSession::expire(const Origin& origin, Intake& intake, core::Instant now) {
  if (head_.has_begun()) {
    give_up({ErrorCode::too_slow, "the request took too long to arrive"}, {origin, intake, now});
  }
  // A browser opens spare connections, and would take a 408 on one for its next answer.
  if (!state_.ended) state_.ended = "it sent no request";
}

std::size_t HttpSession::unfinished_bytes() const {
  return head_.held_bytes() + (body_ ? body_->held_bytes() : 0) +
         (progress_.sink ? progress_.sink->held_bytes() : 0);
}

void HttpSession::drop_unfinished() {
  head_.clear();
  body_.reset();
  body_bytes_ = 0;
  progress_.sink.reset();
}

void HttpSession::refuse_unfinished(const Origin& origin, Intake& intake, core::Instant now) {
  give_up(Intake::memory_is_full(), {origin, intake, now});
}

void HttpSession::give_up(const Error& error, const Context& context) {
  const bool has_been_answered = body_ && !progress_.sink;
  if (!has_been_answered) exchange(context, true).refuse(error);
  state_.ended = "its request could not be read";
}

Exchange HttpSession::exchange(const Context& context, bool closes) {
  return {head_.request(), progress_, closes,         context.origin,
          access_,         state_,    context.intake, context.now};
}

}  // namespace tidepool::net
