#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "net/error.h"
#include "net/http/request_reader.h"
#include "net/reporter.h"
#include "net/session/reply_encoding.h"

namespace tidepool::net {

HttpResponse plain_response(int status, std::string_view line);
HttpResponse json_response(int status, std::string json);

// As application/problem+json, with the members of `more` after the usual ones.
HttpResponse problem(const Error& error);
HttpResponse problem(const Error& error, const nlohmann::ordered_json& more);

// Puts responses on the wire, in the form that their request calls for.
class HttpEncoding final : public ReplyEncoding {
 public:
  // What every response begins with.
  static constexpr std::string_view kBeginning = "HTTP/1.1 ";

  // What becomes of the connection after the response.
  enum class Afterwards { kept, kept_on_request, closed };

  constexpr HttpEncoding(Afterwards afterwards, bool head_only)
      : afterwards_(afterwards), head_only_(head_only) {}

  // These last for ever.
  static const HttpEncoding& keeping(const HttpRequest& request);
  static const HttpEncoding& closing(const HttpRequest& request);

  void write(const Reply& reply, core::Progress& progress) const override;
  std::string encode(const Reply& reply) const override;
  std::string encode(const Error& error) const override;
  Envelope envelope(const HttpResponse& head, std::uint64_t size) const override;

 private:
  Afterwards afterwards_;
  bool head_only_;
};

// Puts a body of unknown length on the wire. The connection must close after it.
class HttpStream {
 public:
  explicit HttpStream(const HttpRequest& request) : in_chunks_(request.is_http_1_1) {}

  std::string head(const HttpResponse& response) const;

  // No bytes make the end.
  std::string part(std::string_view bytes) const;

 private:
  bool in_chunks_;
};

}  // namespace tidepool::net
