#include "net/work_session.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"
#include "net/hub.h"
#include "net/reply_format.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::milliseconds kWrongTokenPenalty{500};
constexpr int kMostWrongTokens = 3;
constexpr std::string_view kNoMemory = "the server holds max_buffered_bytes already";

// Takes a time that depends only on the length of the guess.
bool is_token(std::string_view guess, std::string_view token) {
  if (token.empty()) return guess.empty();
  volatile std::size_t difference = guess.size() ^ token.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference = difference | static_cast<unsigned char>(guess[i] ^ token[i % token.size()]);
  }
  return difference == 0;
}

bool looks_like_http(std::string_view verb, std::string_view rest) {
  if (core::equal_ignoring_case(verb.substr(0, 5), "Host:")) return true;
  return !take_word(rest).empty() && rest.starts_with("HTTP/1.");
}

// Client text for an error message: short, and printable ASCII.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 32));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + '"';
}

}  // namespace

WorkSession::WorkSession(Hub& hub, const Origin& origin, Pipeline& pipeline)
    : hub_(hub), origin_(origin), pipeline_(pipeline), local_(origin.listener->is_loopback()) {}

void WorkSession::take_request(std::string_view& input) {
  if (const auto frame = parser_.next(input, hub_.limits().max_request_bytes)) handle(*frame);
}

void WorkSession::end_of_input() {
  if (const auto frame = parser_.finish()) handle(*frame);
}

void WorkSession::refuse_unfinished_request() {
  parser_.abandon();
  refuse("busy", kNoMemory);
}

void WorkSession::handle(const Frame& frame) {
  if (frame.kind == Frame::Kind::malformed) return refuse("bad_request", frame.text);
  if (frame.kind == Frame::Kind::too_long) {
    return refuse("too_long", fmt::format("a request may have at most {} bytes",
                                          hub_.limits().max_request_bytes));
  }
  sent_as_data_ = frame.kind == Frame::Kind::data;
  std::string_view argument = frame.text;
  const std::string_view verb = take_word(argument);
  dispatch(verb, argument);
}

void WorkSession::dispatch(std::string_view verb, std::string_view argument) {
  const auto is = [verb](std::string_view name) { return core::equal_ignoring_case(verb, name); };
  const std::vector<Command>& commands = hub_.settings().commands;
  const auto command = std::ranges::find_if(commands, is, &Command::verb);
  if (command == commands.end()) {
    if (is("PING")) return answer("PONG");
    if (is("HELP")) return answer(help());
    if (is("AUTH")) return sign_in(argument);
    if (is("QUIT")) {
      ended_ = "QUIT";
      return answer("bye");
    }
    if (looks_like_http(verb, argument)) {
      ended_ = "it sent HTTP";
      return hub_.bad_clients.warn("closing {}: it sent HTTP to a work listener",
                                   origin_.client.text());
    }
  }
  if (!is_signed_in()) return refuse("unauthorized", "send AUTH <token> first");
  if (command != commands.end() && offers(command->verb)) return run(*command, argument);
  if (is("STATS") && offers("STATS")) return answer(hub_.reporter.stats_json(hub_.stats));
  if (is("WHO") && offers("WHO")) return answer(who());
  refuse("unknown_command", excerpt(verb) + " is not offered here; HELP lists what is");
}

void WorkSession::run(const Command& command, std::string_view argument) {
  const Route* route = &command.route;
  if (!route->handler) {
    if (!local_ && !gave_token_) return refuse("unauthorized", "jobs need AUTH on this listener");
    argument.remove_prefix(std::min(argument.find_first_not_of(" \t"), argument.size()));
    const std::string_view name = take_word(argument);
    const auto job = std::ranges::find_if(command.jobs, [name](const Target& target) {
      return core::equal_ignoring_case(name, target.name);
    });
    if (job == command.jobs.end()) {
      return refuse("bad_request", "no job is named " + excerpt(name) + "; HELP lists them");
    }
    route = &job->route;
  }
  if (hub_.is_stopping()) return refuse("unavailable", "the server is stopping");
  if (argument.size() > kSmallAllowance && hub_.is_over_budget()) return refuse("busy", kNoMemory);
  Call& call = pipeline_.add_request(*route, argument);
  call.crlf = parser_.last_was_crlf();
  call.sent_as_data = sent_as_data_;
}

void WorkSession::sign_in(std::string_view token) {
  const std::optional<std::string>& expected = hub_.settings().token;
  if (!expected) return answer({});
  if (is_token(token, *expected)) {
    gave_token_ = true;
    return answer({});
  }
  hub_.bad_clients.warn("{} gave a wrong token", origin_.client.text());
  penalty_end_ = core::Clock::now() + kWrongTokenPenalty;
  if (++wrong_tokens_ == kMostWrongTokens) ended_ = "too many wrong tokens";
  refuse("unauthorized", "wrong token");
}

bool WorkSession::is_signed_in() const { return gave_token_ || !hub_.settings().token; }

bool WorkSession::offers(std::string_view verb) const {
  const auto& verbs = origin_.listener->verbs;
  return !verbs || std::ranges::find(*verbs, verb) != verbs->end();
}

std::string WorkSession::help() const {
  std::string verbs, jobs;
  for (const Command& command : hub_.settings().commands) {
    if (!offers(command.verb)) continue;
    verbs += command.verb + (command.usage.empty() ? "" : " ") + command.usage + ", ";
    if (!gave_token_ && !(local_ && is_signed_in())) continue;
    for (const Target& job : command.jobs) jobs += (jobs.empty() ? "; jobs: " : ", ") + job.name;
  }
  for (const std::string verb : {"STATS", "WHO"}) {
    if (offers(verb)) verbs += verb + ", ";
  }
  return verbs + "PING, AUTH <token>, HELP, QUIT" + jobs;
}

std::string WorkSession::who() const {
  return fmt::format(R"({{"host":"{}","client":"{}","server":"{}"}})", hub_.host_name,
                     origin_.client.text(), origin_.server.text());
}

void WorkSession::answer(std::string_view text) {
  std::string wire;
  append_ok(wire, text, parser_.last_was_crlf());
  pipeline_.add_answer(wire);
}

void WorkSession::refuse(std::string_view code, std::string_view why) {
  std::string wire;
  append_error(wire, code, why, parser_.last_was_crlf());
  pipeline_.add_answer(wire);
}

}  // namespace tidepool::net
