#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "net/http/request_reader.h"
#include "net/reporter.h"
#include "net/routing/answer.h"
#include "net/session/reply_encoding.h"

namespace tidepool::net {

HttpResponse plain_response(int status, std::string_view line);
HttpResponse json_response(int status, std::string json);

// As application/problem+json. `code` is one of the work protocol's.
HttpResponse problem(int status, std::string_view code, std::string_view detail);
HttpResponse problem(const Refusal& refusal);

// What a handler's reply is over HTTP.
HttpResponse response_to(Reply reply, const std::string& content_type);

// Puts responses on the wire, in the form that their request calls for.
class HttpEncoding final : public ReplyEncoding {
 public:
  // What every response begins with.
  static constexpr std::string_view kBeginning = "HTTP/1.1 ";

  enum class Connection { kept, kept_on_request, closed };

  constexpr HttpEncoding(Connection connection, bool head_only)
      : connection_(connection), head_only_(head_only) {}

  // These last for ever.
  static const HttpEncoding& of(const HttpRequest& request);
  static const HttpEncoding& closing(const HttpRequest& request);

  std::string wire(const HttpResponse& response) const;

  void write(const Reply& reply, const std::string& content_type,
             core::Progress& progress) const override;
  void append(std::string& wire, const Reply& reply,
              const std::string& content_type) const override;
  void append_error(std::string& wire, std::string_view code, std::string_view why) const override;

 private:
  std::string head(const HttpResponse& response, std::size_t body_size) const;

  Connection connection_;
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
