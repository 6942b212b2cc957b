#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/pool/progress.h"
#include "net/error.h"
#include "net/reporter.h"
#include "tidepool/handler.h"

namespace tidepool::net {

inline std::optional<ErrorCode> error_in(const Reply& reply) {
  if (reply.status == Reply::Status::ok || reply.status == Reply::Status::data) return std::nullopt;
  if (reply.status == Reply::Status::bad_request) return ErrorCode::bad_request;
  return reply.status == Reply::Status::interrupted ? ErrorCode::interrupted : ErrorCode::failed;
}

// What goes on the wire around content of a known size.
struct Envelope {
  std::string before;
  std::string_view after;
  bool is_sent_empty = false;  // As for HEAD.
};

// How a protocol puts the end of a request on the wire. It has no state, since any thread uses it.
class ReplyEncoding {
 public:
  virtual void write(const Reply& reply, core::Progress& progress) const = 0;
  virtual std::string encode(const Reply& reply) const = 0;
  virtual std::string encode(const Error& error) const = 0;

  // The body of `head` is not used, and the work protocol has no use for the rest of it.
  virtual Envelope envelope(const HttpResponse& head, std::uint64_t size) const = 0;

  std::string encode_content(const HttpResponse& response) const {
    Envelope around = envelope(response, response.body.size());
    if (!around.is_sent_empty) {
      around.before.reserve(around.before.size() + response.body.size() + around.after.size());
      around.before.append(response.body).append(around.after);
    }
    return std::move(around.before);
  }

 protected:
  ~ReplyEncoding() = default;
};

}  // namespace tidepool::net
