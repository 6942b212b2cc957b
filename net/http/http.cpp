#include "net/http/http.h"

#include <llhttp.h>

#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "net/cidr.h"

namespace tidepool::net {
namespace {

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200:
      return "OK";
    case 400:
      return "Bad Request";
    case 403:
      return "Forbidden";
    case 404:
      return "Not Found";
    case 405:
      return "Method Not Allowed";
    case 408:
      return "Request Timeout";
    case 431:
      return "Request Header Fields Too Large";
    case 503:
      return "Service Unavailable";
    default:
      return "";
  }
}

}  // namespace

struct HttpRequestReader::Parser {
  llhttp_settings_t settings{};
  llhttp_t state{};
  std::string target, field, value;
  HttpRequest request;

  Parser() {
    llhttp_settings_init(&settings);
    settings.on_url = append_to<&Parser::target>;
    settings.on_header_field = append_to<&Parser::field>;
    settings.on_header_value = append_to<&Parser::value>;
    settings.on_header_value_complete = [](llhttp_t* from) { return of(from).end_header(); };
    settings.on_headers_complete = [](llhttp_t* from) { return of(from).end_head(); };
    llhttp_init(&state, HTTP_REQUEST, &settings);
    state.data = this;
  }

  static Parser& of(llhttp_t* from) { return *static_cast<Parser*>(from->data); }

  template <std::string Parser::*kText>
  static int append_to(llhttp_t* from, const char* piece, std::size_t size) {
    (of(from).*kText).append(piece, size);
    return HPE_OK;
  }

  int end_header() {
    const std::string content = std::exchange(value, {});
    if (!core::equal_ignoring_case(std::exchange(field, {}), "host")) return HPE_OK;
    if (request.host) return -1;
    request.host = core::trim(content);
    return HPE_OK;
  }

  int end_head() {
    request.method = llhttp_method_name(static_cast<llhttp_method_t>(state.method));
    request.path = target.substr(0, target.find('?'));
    return HPE_PAUSED;
  }
};

HttpRequestReader::HttpRequestReader() : parser_(std::make_unique<Parser>()) {}

HttpRequestReader::~HttpRequestReader() = default;

HttpRequestReader::Status HttpRequestReader::feed(std::string_view bytes) {
  bytes = bytes.substr(0, kMaxHeadBytes - bytes_fed_);
  bytes_fed_ += bytes.size();
  const llhttp_errno_t result = llhttp_execute(&parser_->state, bytes.data(), bytes.size());
  if (result == HPE_PAUSED) return Status::complete;
  if (result != HPE_OK) return Status::invalid;
  return bytes_fed_ < kMaxHeadBytes ? Status::incomplete : Status::too_large;
}

const HttpRequest& HttpRequestReader::request() const { return parser_->request; }

bool names_loopback(std::string_view host) {
  const std::size_t before_digits = host.find_last_not_of("0123456789");
  if (before_digits != std::string_view::npos && host[before_digits] == ':') {
    host = host.substr(0, before_digits);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = IpAddress::parse(host);
  return address ? address->is_loopback() : core::equal_ignoring_case(host, "localhost");
}

HttpResponse plain_response(int status, std::string_view line) {
  return {status, "text/plain; charset=utf-8", std::string(line) + '\n'};
}

std::string response_head(const HttpResponse& response) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Content-Type: {}\r\n"
      "Content-Length: {}\r\n"
      "Connection: close\r\n"
      "Allow: GET, HEAD\r\n"
      "Cache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: default-src 'none'; connect-src 'self'; "
      "img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'\r\n\r\n",
      response.status, reason_phrase(response.status), response.content_type, response.body.size());
}

}  // namespace tidepool::net
