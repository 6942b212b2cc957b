#include "net/http/response.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format.h"

namespace tidepool::net {
namespace {

using Connection = HttpEncoding::Connection;

constexpr std::array<std::pair<int, std::string_view>, 13> kReasons{{
    {200, "OK"},
    {202, "Accepted"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {413, "Content Too Large"},
    {431, "Request Header Fields Too Large"},
    {500, "Internal Server Error"},
    {503, "Service Unavailable"},
    {504, "Gateway Timeout"},
}};

constexpr std::array<std::pair<std::string_view, int>, 9> kStatusOfCode{{
    {"bad_request", 400},
    {"unauthorized", 401},
    {"unknown_command", 404},
    {"too_long", 413},
    {"failed", 500},
    {"busy", 503},
    {"timeout", 503},
    {"unavailable", 503},
    {"interrupted", 504},
}};

template <typename Table, typename Key>
auto look_up(const Table& table, const Key& key) {
  const auto found = std::ranges::find(table, key, &Table::value_type::first);
  return found == table.end() ? typename Table::value_type::second_type{} : found->second;
}

// The sandbox keeps a job's output from acting as a page of this origin, whatever its type.
std::string head_with(const HttpResponse& response, std::string_view framing) {
  return fmt::format(
      "{}{} {}\r\n"
      "Content-Type: {}\r\n"
      "{}{}"
      "Cache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: {}\r\n\r\n",
      HttpEncoding::kBeginning, response.status, look_up(kReasons, response.status),
      response.content_type, framing, response.headers, response.security_policy);
}

bool succeeded(const Reply& reply) {
  return reply.status == Reply::Status::ok || reply.status == Reply::Status::data;
}

std::string run_header(const Reply& reply) {
  return reply.run.empty() ? std::string() : "Tidepool-Run: " + reply.run + "\r\n";
}

constexpr std::array<std::array<HttpEncoding, 2>, 3> kEncodings{{
    {{{Connection::kept, false}, {Connection::kept, true}}},
    {{{Connection::kept_on_request, false}, {Connection::kept_on_request, true}}},
    {{{Connection::closed, false}, {Connection::closed, true}}},
}};

const HttpEncoding& encoding_for(Connection connection, const HttpRequest& request) {
  return kEncodings[static_cast<std::size_t>(connection)][request.method == "HEAD" ? 1 : 0];
}

}  // namespace

HttpResponse plain_response(int status, std::string_view line) {
  return {status, "text/plain; charset=utf-8", std::string(line) + '\n'};
}

HttpResponse json_response(int status, std::string json) {
  return {status, "application/json; charset=utf-8", std::move(json) + '\n'};
}

HttpResponse problem(int status, std::string_view code, std::string_view detail) {
  using Json = nlohmann::ordered_json;
  const Json body{
      {"title", look_up(kReasons, status)}, {"status", status}, {"code", code}, {"detail", detail}};
  HttpResponse response{status, "application/problem+json; charset=utf-8",
                        body.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'};
  if (status == 503) response.headers = "Retry-After: 1\r\n";
  if (status == 401) {
    response.headers =
        "WWW-Authenticate: Basic realm=\"tidepool\", charset=\"UTF-8\"\r\n"
        "WWW-Authenticate: Bearer realm=\"tidepool\"\r\n";
  }
  return response;
}

HttpResponse problem(const Refusal& refusal) {
  int status = look_up(kStatusOfCode, refusal.code);
  if (refusal.kind == Refusal::Kind::forbidden) status = 403;
  if (refusal.kind == Refusal::Kind::not_found) status = 404;
  return problem(status, refusal.code, refusal.why);
}

HttpResponse response_to(Reply reply, const std::string& content_type) {
  const std::string header = run_header(reply);
  if (succeeded(reply)) return {200, content_type, std::move(reply.text), header};
  std::string_view code = "failed";
  if (reply.status == Reply::Status::bad_request) code = "bad_request";
  if (reply.status == Reply::Status::interrupted) code = "interrupted";
  HttpResponse response = problem({code, std::move(reply.text)});
  response.headers += header;
  return response;
}

const HttpEncoding& HttpEncoding::of(const HttpRequest& request) {
  if (!request.keep_alive) return closing(request);
  return encoding_for(request.is_http_1_1 ? Connection::kept : Connection::kept_on_request,
                      request);
}

const HttpEncoding& HttpEncoding::closing(const HttpRequest& request) {
  return encoding_for(Connection::closed, request);
}

std::string HttpEncoding::head(const HttpResponse& response, std::size_t body_size) const {
  constexpr std::array<std::string_view, 3> kHeaders{"", "Connection: keep-alive\r\n",
                                                     "Connection: close\r\n"};
  return head_with(response, fmt::format("Content-Length: {}\r\n{}", body_size,
                                         kHeaders[static_cast<std::size_t>(connection_)]));
}

std::string HttpEncoding::wire(const HttpResponse& response) const {
  std::string wire = head(response, response.body.size());
  if (!head_only_) wire += response.body;
  return wire;
}

// The body of a success can be large, so it is copied only once.
void HttpEncoding::write(const Reply& reply, const std::string& content_type,
                         core::Progress& progress) const {
  const std::string start =
      succeeded(reply) ? head({200, content_type, {}, run_header(reply)}, reply.text.size())
                       : wire(response_to(reply, content_type));
  const std::string_view rest = succeeded(reply) && !head_only_ ? reply.text : std::string_view();
  char* const space = progress.reply_space(start.size() + rest.size());
  std::ranges::copy(rest, std::ranges::copy(start, space).out);
}

void HttpEncoding::append(std::string& wire, const Reply& reply,
                          const std::string& content_type) const {
  wire += this->wire(response_to(reply, content_type));
}

void HttpEncoding::append_error(std::string& wire, std::string_view code,
                                std::string_view why) const {
  wire += this->wire(problem({code, std::string(why)}));
}

std::string HttpStream::head(const HttpResponse& response) const {
  return head_with(response, in_chunks_ ? "Transfer-Encoding: chunked\r\nConnection: close\r\n"
                                        : "Connection: close\r\n");
}

std::string HttpStream::part(std::string_view bytes) const {
  return in_chunks_ ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : std::string(bytes);
}

}  // namespace tidepool::net
