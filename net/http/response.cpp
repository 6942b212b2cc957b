#include "net/http/response.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format.h"
#include "core/utc.h"

namespace tidepool::net {
namespace {

using Afterwards = HttpEncoding::Afterwards;

constexpr const char* kPlainText = "text/plain; charset=utf-8";

// A job's exit_codes may give any other 4xx.
std::string_view reason_for(int status) {
  constexpr std::array<std::pair<int, std::string_view>, 18> kReasons{{
      {200, "OK"},
      {202, "Accepted"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {408, "Request Timeout"},
      {409, "Conflict"},
      {410, "Gone"},
      {413, "Content Too Large"},
      {415, "Unsupported Media Type"},
      {422, "Unprocessable Content"},
      {429, "Too Many Requests"},
      {431, "Request Header Fields Too Large"},
      {500, "Internal Server Error"},
      {503, "Service Unavailable"},
      {504, "Gateway Timeout"},
  }};
  for (const auto& [code, reason] : kReasons) {
    if (code == status) return reason;
  }
  return "Client Error";
}

// The sandbox keeps a job's output from acting as a page of this origin, whatever its type.
std::string head_with(const HttpResponse& response, std::string_view framing) {
  return fmt::format(
      "{}{} {}\r\n"
      "Date: {}\r\n"
      "Content-Type: {}\r\n"
      "{}{}"
      "Cache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: {}\r\n\r\n",
      HttpEncoding::kBeginning, response.status, reason_for(response.status),
      core::http_date(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())),
      response.content_type, framing, response.headers, response.security_policy);
}

constexpr std::array<std::array<HttpEncoding, 2>, 3> kEncodings{{
    {{{Afterwards::kept, false}, {Afterwards::kept, true}}},
    {{{Afterwards::kept_on_request, false}, {Afterwards::kept_on_request, true}}},
    {{{Afterwards::closed, false}, {Afterwards::closed, true}}},
}};

const HttpEncoding& encoding_for(Afterwards afterwards, const HttpRequest& request) {
  return kEncodings[static_cast<std::size_t>(afterwards)][request.method == "HEAD" ? 1 : 0];
}

}  // namespace

HttpResponse plain_response(int status, std::string_view line) {
  return {status, kPlainText, std::string(line) + '\n'};
}

HttpResponse json_response(int status, std::string json) {
  return {status, "application/json; charset=utf-8", std::move(json) + '\n'};
}

HttpResponse problem(const Error& error) {
  return problem(error, nlohmann::ordered_json::object());
}

HttpResponse problem(const Error& error, const nlohmann::ordered_json& more) {
  using Json = nlohmann::ordered_json;
  const ErrorMeaning meaning = meaning_of(error.code);
  const int status = meaning.http_status;
  Json body{{"title", reason_for(status)},
            {"status", status},
            {"code", meaning.word},
            {"detail", error.why}};
  if (!error.param.empty()) body["param"] = error.param;
  body.update(more);
  HttpResponse response{status, "application/problem+json; charset=utf-8",
                        body.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'};
  if (status == 503) response.headers = "Retry-After: 1\r\n";
  return response;
}

const HttpEncoding& HttpEncoding::keeping(const HttpRequest& request) {
  return encoding_for(request.is_http_1_1 ? Afterwards::kept : Afterwards::kept_on_request,
                      request);
}

const HttpEncoding& HttpEncoding::closing(const HttpRequest& request) {
  return encoding_for(Afterwards::closed, request);
}

Envelope HttpEncoding::envelope(const HttpResponse& head, std::uint64_t size) const {
  constexpr std::array<std::string_view, 3> kHeaders{"", "Connection: keep-alive\r\n",
                                                     "Connection: close\r\n"};
  const std::string framing = fmt::format("Content-Length: {}\r\n{}", size,
                                          kHeaders[static_cast<std::size_t>(afterwards_)]);
  return {head_with(head, framing), {}, head_only_};
}

// The body of a success can be large, so it is copied only once.
void HttpEncoding::write(const Reply& reply, core::Progress& progress) const {
  const bool failed = error_in(reply).has_value();
  const std::string start =
      failed ? encode(reply) : envelope({200, kPlainText}, reply.text.size()).before;
  const std::string_view rest = failed || head_only_ ? std::string_view() : reply.text;
  char* const space = progress.reply_space(start.size() + rest.size());
  std::ranges::copy(rest, std::ranges::copy(start, space).out);
}

std::string HttpEncoding::encode(const Reply& reply) const {
  if (const auto code = error_in(reply)) return encode(Error{*code, reply.text});
  return encode_content({200, kPlainText, reply.text});
}

std::string HttpEncoding::encode(const Error& error) const {
  return encode_content(problem(error));
}

std::string HttpStream::head(const HttpResponse& response) const {
  return head_with(response, in_chunks_ ? "Transfer-Encoding: chunked\r\nConnection: close\r\n"
                                        : "Connection: close\r\n");
}

std::string HttpStream::part(std::string_view bytes) const {
  return in_chunks_ ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : std::string(bytes);
}

}  // namespace tidepool::net
