#pragma once

#include <functional>
#include <string_view>

#include "net/http/response.h"
#include "net/routing/router.h"
#include "net/session/session.h"

namespace tidepool::net {

// One request to the api listener, and the ways to answer it. Exactly one of them must be used,
// before the call that was given this returns. Belongs to an I/O thread.
class Exchange {
 public:
  Exchange(const HttpRequest& request, const Origin& origin, Access& access, Session::State& state,
           Intake& intake, core::Instant now)
      : request_(request),
        origin_(origin),
        access_(access),
        state_(state),
        intake_(intake),
        now_(now) {}

  const HttpRequest& request() const { return request_; }
  const Endpoint& client() const { return origin_.client; }

  // Each of these four has answered the request if it returns false.

  // Takes them as an Allow header lists them.
  bool require_method(std::string_view allowed);

  // By the Authorization header, which may be absent if no token or key is set.
  bool sign_in();

  // The same, but the header must hold a token or key that is set.
  bool sign_in_with_proof(std::string_view why);

  // By something else, as for examine().
  bool prove(std::string_view what, const std::function<bool()>& is_right);

  // For the client as it has signed in.
  Router router() const { return {intake_.settings(), *origin_.listener, access_}; }

  void respond(const HttpResponse& response) { intake_.add_reply(encoding().wire(response)); }
  void refuse(const Refusal& refusal) { respond(problem(refusal)); }
  void run(const Routed& request) { intake_.add_request(request, &encoding()); }

  // For a response that comes from another thread, in encoding(). A request that only reads starts
  // when the responses before it have gone.
  void wait(WaitingRequest::Start start);

  // The same, for a response in an HttpStream.
  void stream(WaitingRequest::Start start);

  const HttpEncoding& encoding() const { return HttpEncoding::of(request_); }

 private:
  bool reject(const Rejection& rejection);

  const HttpRequest& request_;
  const Origin& origin_;
  Access& access_;
  Session::State& state_;
  Intake& intake_;
  const core::Instant now_;
};

}  // namespace tidepool::net
