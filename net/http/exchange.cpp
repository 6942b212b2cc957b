#include "net/http/exchange.h"

#include <utility>

#include "core/format.h"
#include "net/http/authorization.h"

namespace tidepool::net {

bool Exchange::require_method(std::string_view allowed) {
  // No method's name is part of one that we allow.
  if (allowed.find(request_.method) != std::string_view::npos) return true;
  HttpResponse response =
      problem(405, "bad_request", fmt::format("this path takes only {}", allowed));
  response.headers = fmt::format("Allow: {}\r\n", allowed);
  respond(response);
  return false;
}

bool Exchange::sign_in() {
  access_.sign_out();
  if (const auto secret = secret_in(request_)) {
    const auto rejection = access_.sign_in(intake_.settings(), *secret, client(), now_);
    if (rejection) return reject(*rejection);
  }
  if (access_.is_signed_in(intake_.settings())) return true;
  refuse({"unauthorized",
          "send a key as \"Authorization: Bearer <secret>\", or as the password of Basic "
          "authentication"});
  return false;
}

bool Exchange::sign_in_with_proof(std::string_view why) {
  if (request_.header("Authorization") && intake_.settings().has_secrets()) return sign_in();
  refuse({"unauthorized", std::string(why)});
  return false;
}

bool Exchange::prove(std::string_view what, const std::function<bool()>& is_right) {
  const auto rejection = examine(intake_.settings(), client(), now_, what, is_right);
  return !rejection || reject(*rejection);
}

bool Exchange::reject(const Rejection& rejection) {
  state_.paused_until = rejection.not_before;
  refuse(rejection.refusal);
  return false;
}

void Exchange::wait(WaitingRequest::Start start) {
  const std::size_t size = request_.path.size() + request_.query.size() + request_.body.size();
  if (const auto refusal = intake_.refusal_of(size)) return refuse(*refusal);
  intake_.add_waiting(std::move(start), size,
                      request_.method == "GET" || request_.method == "HEAD");
}

void Exchange::stream(WaitingRequest::Start start) {
  state_.ended = "it has had a response of unknown length";
  wait(std::move(start));
}

}  // namespace tidepool::net
