#include "net/http/monitor_session.h"

#include "net/http/response.h"
#include "net/http/site.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::seconds kTimeForRequest{5};

}  // namespace

void MonitorSession::start(Intake& /*intake*/, core::Instant now) {
  state_.deadline = now + kTimeForRequest;
}

void MonitorSession::take(std::string_view& input, const Origin& origin, Intake& intake,
                          core::Instant /*now*/) {
  using Status = HttpRequestReader::Status;
  const Status status = reader_.feed(input, 0);
  if (reader_.has_head()) {
    respond(response_to(reader_.request(), origin), intake);
  } else if (status == Status::head_too_large) {
    respond(plain_response(431, "the request line and headers are over 16 KiB"), intake);
  } else if (status == Status::invalid) {
    respond(plain_response(400, "this listener speaks HTTP, and that is not a request"), intake);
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
  if (has_foreign_host(request, *origin.listener)) return plain_response(403, kForeignHost);
  if (request.method != "GET" && request.method != "HEAD") {
    return plain_response(405, "this listener is read-only: use GET or HEAD");
  }
  return reporter_.http_get(request.path, counters_.stats());
}

void MonitorSession::respond(HttpResponse response, Intake& intake) {
  response.headers = "Allow: GET, HEAD\r\n";
  response.security_policy =
      "default-src 'none'; connect-src 'self'; img-src data:; script-src 'self'; "
      "style-src 'self'";
  intake.add_reply(HttpEncoding::closing(reader_.request()).wire(response));
  state_.ended = "it has had its response";
}

}  // namespace tidepool::net
