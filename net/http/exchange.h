#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/http/body_sink.h"
#include "net/http/response.h"
#include "net/routing/router.h"
#include "net/session/session.h"

namespace tidepool::net {

// One HTTP request, and the ways to answer it. Exactly one of them must be used, before the call
// that was given this returns. Belongs to an I/O thread.
class Exchange {
 public:
  // What a session keeps of the request in hand.
  struct Progress {
    core::Instant began;
    std::unique_ptr<BodySink> sink;
    BodyLimit limit;
  };

  // `closes` says whether the connection must close after an answer that is given now.
  Exchange(const HttpRequest& request, Progress& progress, bool closes, const Origin& origin,
           Access& access, Session::State& state, Intake& intake, core::Instant now)
      : request_(request),
        progress_(progress),
        closes_(closes),
        origin_(origin),
        access_(access),
        state_(state),
        intake_(intake),
        now_(now) {}

  // Lets in those whom the request's route is open to, and has the route serve them.
  void dispatch(std::span<const HttpRoute> routes);

  const HttpRequest& request() const { return request_; }
  const std::string& peer() const { return intake_.peer(); }
  const ServerSettings& settings() const { return intake_.settings(); }
  core::Instant now() const { return now_; }

  // What a star in the route's path stood for, unescaped. Only until the body is read.
  const std::string& path_part(std::size_t index) const { return path_parts_.at(index); }

  // For the client as it has signed in.
  Router router() const { return {settings(), *origin_.listener, access_}; }

  // Each of these five has answered the request if it returns false.

  // Takes them as an Allow header lists them.
  bool require_method(std::string_view allowed);

  // By the Authorization header, which may be absent if no token or key is set.
  bool sign_in();

  // The same, but the header must hold a token or key that is set.
  bool sign_in_with_proof(std::string_view why);

  // By some other proof, such as a signature. The arguments are those of examine().
  bool prove(std::string_view what, const std::function<bool()>& is_right);

  // For one of the router's checks.
  bool passes(const std::optional<Error>& refusal);

  // The ways to answer. All but the first leave the body unread.
  void read_body(BodyLimit limit, std::unique_ptr<BodySink> sink);
  void respond(const HttpResponse& response);
  void refuse(const Error& error);
  void refuse_path();
  void run(const Routed& request);
  void defer(Deferred request);

  // For a response in an HttpStream.
  void stream(Deferred request);

  // That of a request with no limit of its own.
  BodyLimit usual_limit() const {
    return {settings().limits.max_request_bytes, "limits.max_request_bytes"};
  }

 private:
  bool reject(const Rejection& rejection);
  const HttpEncoding& begin_answer();

  const HttpRequest& request_;
  Progress& progress_;
  bool closes_;
  const Origin& origin_;
  Access& access_;
  Session::State& state_;
  Intake& intake_;
  const core::Instant now_;
  std::vector<std::string> path_parts_;
};

}  // namespace tidepool::net
