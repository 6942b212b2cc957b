#include "net/reply_format.h"

#include "core/text.h"

namespace tidepool::net {
namespace {

void end_line(std::string& wire, bool crlf) {
  if (crlf) wire += '\r';
  wire += '\n';
}

void append_data(std::string& wire, std::string_view bytes, bool crlf) {
  wire.reserve(wire.size() + bytes.size() + 32);
  wire.append("DATA ").append(std::to_string(bytes.size()));
  end_line(wire, crlf);
  wire += bytes;
  end_line(wire, crlf);
}

}  // namespace

void append_ok(std::string& wire, std::string_view text, bool crlf) {
  if (text.find('\n') != std::string_view::npos) return append_data(wire, text, crlf);
  const std::size_t size = wire.size() + text.size() + 5;
  if (size > wire.capacity()) wire.reserve(size);
  wire += text.empty() ? std::string_view("OK") : std::string_view("OK ");
  wire += text;
  end_line(wire, crlf);
}

void append_error(std::string& wire, std::string_view code, std::string_view message, bool crlf) {
  wire.append("ERR ").append(code).append(" ");
  wire += message.empty() ? "no reason given" : core::escape_controls(message);
  end_line(wire, crlf);
}

void append_reply(std::string& wire, const Reply& reply, bool crlf) {
  switch (reply.status) {
    case Reply::Status::ok:
      return append_ok(wire, reply.text, crlf);
    case Reply::Status::data:
      return append_data(wire, reply.text, crlf);
    case Reply::Status::bad_request:
      return append_error(wire, "bad_request", reply.text, crlf);
    case Reply::Status::failed:
      return append_error(wire, "failed", reply.text, crlf);
    case Reply::Status::interrupted:
      return append_error(wire, "interrupted", reply.text, crlf);
  }
}

}  // namespace tidepool::net
