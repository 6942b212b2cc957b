#include "net/http/monitor_session.h"

#include <utility>

namespace tidepool::net {
namespace {

constexpr std::chrono::seconds kTimeForRequest{5};

}  // namespace

void MonitorSession::start(Intake& /*intake*/, core::Instant now) {
  state_.deadline = now + kTimeForRequest;
}

void MonitorSession::take(std::string_view& input, const Origin& origin, Intake& intake,
                          core::Instant /*now*/) {
  switch (reader_->feed(std::exchange(input, {}))) {
    case HttpRequestReader::Status::incomplete:
      return;
    case HttpRequestReader::Status::invalid:
      return respond(plain_response(400, "this listener speaks HTTP, and that is not a request"),
                     intake);
    case HttpRequestReader::Status::too_large:
      return respond(plain_response(431, "the request line and headers are over 16 KiB"), intake);
    case HttpRequestReader::Status::complete:
      return respond(response_to(reader_->request(), origin), intake);
  }
}

// A browser opens spare connections, and would take a 408 on one for its next answer.
void MonitorSession::expire(Intake& intake) {
  if (unfinished_bytes() > 0) {
    respond(plain_response(408, "the request took too long to arrive"), intake);
  }
  state_.ended = "it sent no request";
}

void MonitorSession::refuse_unfinished(Intake& intake) {
  respond(plain_response(503, "the server holds max_buffered_bytes already"), intake);
}

HttpResponse MonitorSession::response_to(const HttpRequest& request, const Origin& origin) {
  // A web page can point its own name at 127.0.0.1, but the browser still sends that name.
  if (origin.listener->is_loopback() && request.host && !names_loopback(*request.host)) {
    return plain_response(403, "on loopback, Host must be localhost or a loopback address");
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return plain_response(405, "this listener is read-only: use GET or HEAD");
  }
  return reporter_.http_get(request.path, counters_.stats());
}

void MonitorSession::respond(const HttpResponse& response, Intake& intake) {
  const bool head_only = reader_->request().method == "HEAD";
  intake.add_reply(response_head(response) + (head_only ? "" : response.body));
  state_.ended = "it has had its response";
}

}  // namespace tidepool::net
