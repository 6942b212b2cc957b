#include "net/http/exchange.h"

#include <utility>

#include "core/log.h"
#include "core/url.h"
#include "net/http/authorization.h"
#include "net/http/site.h"
#include "net/routing/access_log.h"

namespace tidepool::net {
namespace {

// What the stars of the pattern stand for, if the path fits it.
std::optional<std::vector<std::string>> match_path(std::string_view pattern,
                                                   std::string_view path) {
  std::vector<std::string> parts;
  for (std::size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, star))) return std::nullopt;
    path.remove_prefix(star);
    const bool takes_rest = pattern.substr(star) == "**";
    const std::string_view part = takes_rest ? path : path.substr(0, path.find('/'));
    auto plain = core::percent_decoded(part);
    if (part.empty() || !plain) return std::nullopt;
    parts.push_back(std::move(*plain));
    path.remove_prefix(part.size());
    pattern.remove_prefix(star + (takes_rest ? 2 : 1));
  }
  if (path != pattern) return std::nullopt;
  return parts;
}

// A search for the text is enough, since no method's name is part of one that a route lists.
bool allows(std::string_view methods, std::string_view method) {
  return methods.find(method) != std::string_view::npos;
}

}  // namespace

void Exchange::dispatch(std::span<const HttpRoute> routes) {
  const HttpRoute* chosen = nullptr;
  std::string other_methods;
  for (const HttpRoute& route : routes) {
    auto parts = match_path(route.path, request_.path);
    if (!parts) continue;
    if (route.methods.empty() || allows(route.methods, request_.method)) {
      chosen = &route;
      path_parts_ = std::move(*parts);
      break;
    }
    other_methods.append(other_methods.empty() ? "" : ", ").append(route.methods);
  }

  const auto open_to = chosen ? chosen->open_to : HttpRoute::OpenTo::signed_in;
  const char* why = nullptr;
  if (open_to != HttpRoute::OpenTo::anyone && is_cross_site(request_)) {
    why = "a web page of another site may not use this listener";
  }
  if (has_foreign_host(request_, *origin_.listener)) why = kForeignHost;
  if (why) {
    static log::Throttle pages;
    pages.warn("refused a request from {}: {}", peer(), why);
    return refuse({ErrorCode::forbidden, why});
  }

  if (open_to == HttpRoute::OpenTo::signed_in && !sign_in()) return;
  if (chosen) {
    if (chosen->verb.empty() || passes(router().check_use_of_runs(chosen->verb)))
      chosen->serve(*this);
  } else if (other_methods.empty() || require_method(other_methods)) {
    refuse_path();
  }
}

bool Exchange::require_method(std::string_view allowed) {
  if (allows(allowed, request_.method)) return true;
  HttpResponse response =
      problem({ErrorCode::wrong_method, fmt::format("this path takes only {}", allowed)});
  response.headers = fmt::format("Allow: {}\r\n", allowed);
  respond(response);
  return false;
}

bool Exchange::sign_in() {
  if (const auto secret = secret_in(request_)) {
    const auto rejection = access_.sign_in(settings(), *secret, origin_.client, now_);
    if (rejection) return reject(*rejection);
  }
  if (access_.is_signed_in(settings())) return true;
  refuse({ErrorCode::unauthorized,
          "send a key as \"Authorization: Bearer <secret>\", or as the password of Basic "
          "authentication"});
  return false;
}

bool Exchange::sign_in_with_proof(std::string_view why) {
  if (request_.header("Authorization") && settings().has_secrets()) return sign_in();
  refuse({ErrorCode::unauthorized, std::string(why)});
  return false;
}

bool Exchange::prove(std::string_view what, const std::function<bool()>& is_right) {
  const auto rejection = examine(settings(), origin_.client, now_, what, is_right);
  return !rejection || reject(*rejection);
}

bool Exchange::passes(const std::optional<Error>& refusal) {
  if (refusal) refuse(*refusal);
  return !refusal;
}

bool Exchange::reject(const Rejection& rejection) {
  state_.paused_until = rejection.not_before;
  refuse(rejection.error);
  return false;
}

void Exchange::read_body(BodyLimit limit, std::unique_ptr<BodySink> sink) {
  progress_.limit = limit;
  progress_.sink = std::move(sink);
}

void Exchange::respond(const HttpResponse& response) {
  intake_.add_reply(begin_answer().encode_content(response));
}

void Exchange::refuse(const Error& error) {
  HttpResponse response = problem(error);
  if (error.code == ErrorCode::unauthorized) {
    AccessLog::shared().refused_if_shut_out(access_, settings(), origin_.client,
                                            "the end of its request");
    // The offer of Basic opens a browser's password box, which a page's script does not want.
    if (!request_.header("X-Requested-With")) {
      response.headers = "WWW-Authenticate: Basic realm=\"tidepool\", charset=\"UTF-8\"\r\n";
    }
    response.headers += "WWW-Authenticate: Bearer realm=\"tidepool\"\r\n";
  }
  respond(response);
}

void Exchange::refuse_path() {
  refuse({ErrorCode::not_found, "nothing is at that path; /openapi.json lists what is here"});
}

void Exchange::run(const Routed& request) { intake_.add_request(request, &begin_answer()); }

void Exchange::defer(Deferred request) { intake_.add_deferred(std::move(request), begin_answer()); }

void Exchange::stream(Deferred request) {
  closes_ = true;
  defer(std::move(request));
}

const HttpEncoding& Exchange::begin_answer() {
  if (origin_.listener->log_requests) {
    // The query may hold params and tickets, so it is left out.
    const std::string what = request_.method.empty()
                                 ? std::string(RequestLog::kUnread)
                                 : fmt::format("{} {}", request_.method, request_.path);
    intake_.log_next(RequestLog::describe(what, origin_.client, access_.name(settings())),
                     progress_.began);
  }
  if (!closes_) return HttpEncoding::keeping(request_);
  state_.ended = "its response was the last";
  return HttpEncoding::closing(request_);
}

}  // namespace tidepool::net
