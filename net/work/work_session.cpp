#include "net/work/work_session.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/log.h"
#include "core/text.h"
#include "net/routing/access_log.h"
#include "net/routing/lookup.h"
#include "net/routing/router.h"
#include "net/work/reply_format.h"

namespace tidepool::net {
namespace {

constexpr int kMostWrongTokens = 3;

bool looks_like_http(std::string_view verb, std::string_view rest) {
  if (core::equal_ignoring_case(verb.substr(0, 5), "Host:")) return true;
  return !core::take_word(rest).empty() && rest.starts_with("HTTP/1.");
}

}  // namespace

// Acts on the frames of one call to the session, during which the settings do not change.
class WorkSession::Dispatch {
 public:
  Dispatch(WorkSession& session, const Origin& origin, Intake& intake, core::Instant now)
      : session_(session),
        origin_(origin),
        intake_(intake),
        now_(now),
        router_(intake.settings(), *origin.listener, session.access_) {}

  // `input` is what follows the frame.
  void handle(const Frame& frame, std::string_view& input) {
    if (frame.kind == Frame::Kind::malformed || frame.kind == Frame::Kind::too_long) {
      return refuse_unread(error_in(frame));
    }
    const bool sent_as_data = frame.kind == Frame::Kind::data;
    std::string_view argument = frame.text;
    const std::string_view verb = core::take_word(argument);
    if (router_.is_command(verb) || !answer_at_once(verb, argument)) {
      route(verb, argument, sent_as_data, input);
    }
  }

  void refuse_unread(const Error& error) {
    if (logs_) log(RequestLog::kUnread);
    refuse(error);
  }

 private:
  const ReplyEncoding& encoding() const { return *encodings_[session_.parser_.last_was_crlf()]; }

  Error error_in(const Frame& frame) const {
    if (frame.kind == Frame::Kind::malformed)
      return {ErrorCode::bad_request, std::string(frame.text)};
    const std::size_t limit = intake_.settings().limits.max_request_bytes;
    static log::Throttle long_requests;
    long_requests.warn(
        "refused a request of over {} bytes from {}; to allow it, raise limits.max_request_bytes",
        limit, origin_.client.text());
    return {ErrorCode::too_long, fmt::format("a request may have at most {} bytes", limit)};
  }

  void log(std::string_view what) {
    intake_.log_next(
        RequestLog::describe(what, origin_.client, session_.access_.name(intake_.settings())),
        now_);
  }

  // Only names that the settings have. Any other word may be a secret that was pasted by mistake.
  std::string describe(std::string_view verb, std::string_view argument) const {
    const Command* const command = command_named(intake_.settings(), verb);
    if (!command) return "an unknown verb";
    const Target* const job = job_named(*command, take_job_word(argument));
    return job ? command->verb + ' ' + job->name : command->verb;
  }

  void refuse_request(std::string_view what, const Error& error) {
    AccessLog::shared().refused_if_shut_out(session_.access_, intake_.settings(), origin_.client,
                                            what);
    refuse(error);
  }

  void route(std::string_view verb, std::string_view argument, bool sent_as_data,
             std::string_view& input) {
    auto routing = router_.route(verb, argument);
    auto* const request = std::get_if<Routed>(&routing);
    if (logs_) log(describe(verb, argument));
    if (!request) return refuse_request(describe(verb, argument), std::get<Error>(routing));
    if (request->route->defer) {
      return intake_.add_deferred(
          request->route->defer({std::string(request->argument), std::string(request->params),
                                 sent_as_data, router_.caller(), intake_.peer()}),
          encoding());
    }
    request->sent_as_data = sent_as_data;
    intake_.add_request(*request, &encoding());
    if (input.empty() || sent_as_data || logs_) return;

    // A pipeline mostly repeats its verb, which then needs no more routing.
    intake_.add_more_like_last(input, [&](std::string_view& rest, std::size_t most_bytes,
                                          auto add) {
      const std::size_t limit = std::min(most_bytes, intake_.settings().limits.max_request_bytes);
      session_.parser_.cut_lines_like_last(rest, std::string(verb) + ' ', limit, add);
    });
  }

  // False if it is none of the protocol's own verbs.
  bool answer_at_once(std::string_view verb, std::string_view argument) {
    const auto is = [verb](std::string_view name) { return core::equal_ignoring_case(verb, name); };
    if (is("AUTH")) {
      sign_in(argument);
      return true;
    }
    if (logs_ && std::ranges::any_of(kProtocolVerbs, is)) log(core::to_upper(verb));
    if (is("PING")) {
      answer("PONG");
    } else if (is("HELP")) {
      answer(router_.help(argument));
    } else if (is("QUIT")) {
      session_.state_.ended = "QUIT";
      answer("bye");
    } else if (looks_like_http(verb, argument)) {
      static log::Throttle browsers;
      browsers.warn("closing {}: it sent HTTP to a work listener", origin_.client.text());
      session_.state_.ended = "it sent HTTP";
    } else if (!is("STATS") && !is("WHO")) {
      return false;
    } else if (const auto refusal = router_.check(verb)) {
      refuse_request(core::to_upper(verb), *refusal);
    } else {
      answer(is("WHO") ? who() : session_.reporter_.stats_json(session_.counters_.stats()));
    }
    return true;
  }

  void sign_in(std::string_view token) {
    const auto rejection =
        session_.access_.sign_in(intake_.settings(), token, origin_.client, now_);
    if (logs_) log("AUTH");  // Only now is it known whose it is.
    if (!rejection) return answer({});
    session_.state_.paused_until = rejection->not_before;
    if (++session_.wrong_tokens_ == kMostWrongTokens)
      session_.state_.ended = "too many wrong tokens";
    refuse(rejection->error);
  }

  std::string who() const {
    return nlohmann::ordered_json{{"host", session_.host_name_},
                                  {"client", origin_.client.text()},
                                  {"server", origin_.server.text()}}
        .dump();
  }

  void answer(std::string text) {
    intake_.add_reply(encoding().encode(Reply::ok(std::move(text))));
  }
  void refuse(const Error& error) { intake_.add_reply(encoding().encode(error)); }

  WorkSession& session_;
  const Origin& origin_;
  Intake& intake_;
  const core::Instant now_;
  const Router router_;
  const bool logs_ = origin_.listener->log_requests;
  const std::array<const ReplyEncoding*, 2> encodings_{&line_encoding(false), &line_encoding(true)};
};

void WorkSession::take(std::string_view& input, const Origin& origin, Intake& intake,
                       core::Instant now) {
  Dispatch dispatch(*this, origin, intake, now);
  const std::size_t limit = intake.settings().limits.max_request_bytes;
  while (!input.empty() && intake.has_room() && !state_.ended) {
    if (const auto frame = parser_.next(input, limit)) dispatch.handle(*frame, input);
  }
  parser_.release_frame();
}

void WorkSession::end_of_input(const Origin& origin, Intake& intake, core::Instant now) {
  std::string_view nothing;
  if (const auto frame = parser_.finish())
    Dispatch(*this, origin, intake, now).handle(*frame, nothing);
  parser_.release_frame();
}

void WorkSession::refuse_unfinished(const Origin& origin, Intake& intake, core::Instant now) {
  parser_.abandon();
  Dispatch(*this, origin, intake, now).refuse_unread(Intake::memory_is_full());
}

}  // namespace tidepool::net
