#include "net/work/reply_format.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::net {
namespace {

// Each of these asks `space` once, for the size of the whole reply.
template <typename Space>
void put_line(std::string_view head, std::string_view body, bool crlf, Space space) {
  char* out = space(head.size() + body.size() + (crlf ? 2 : 1));
  out = std::copy(head.begin(), head.end(), out);
  out = std::copy(body.begin(), body.end(), out);
  if (crlf) *out++ = '\r';
  *out = '\n';
}

template <typename Space>
void put_error(std::string_view code, std::string_view message, bool crlf, Space space) {
  put_line(fmt::format("ERR {} ", code),
           message.empty() ? "no reason given" : core::escape_controls(message), crlf, space);
}

template <typename Space>
void put_reply(const Reply& reply, bool crlf, Space space) {
  const std::string_view text = reply.text;
  switch (reply.status) {
    case Reply::Status::ok:
      if (text.empty()) return put_line("OK", text, crlf, space);
      if (text.find('\n') == std::string_view::npos) return put_line("OK ", text, crlf, space);
      [[fallthrough]];
    case Reply::Status::data:
      return put_line(fmt::format("DATA {}{}", text.size(), crlf ? "\r\n" : "\n"), text, crlf,
                      space);
    case Reply::Status::bad_request:
      return put_error("bad_request", text, crlf, space);
    case Reply::Status::interrupted:
      return put_error("interrupted", text, crlf, space);
    default:
      return put_error("failed", text, crlf, space);
  }
}

// For these, calling memchr and memcpy costs more than the rest of the request.
bool is_short_line(const Reply& reply) {
  constexpr std::size_t kShort = 24;
  const std::string& text = reply.text;
  return reply.status == Reply::Status::ok && !text.empty() && text.size() <= kShort &&
         std::ranges::find(text, '\n') == text.end();
}

auto end_of(std::string& wire) {
  return [&wire](std::size_t size) {
    wire.resize(wire.size() + size);
    return wire.data() + wire.size() - size;
  };
}

class LineEncoding final : public ReplyEncoding {
 public:
  explicit constexpr LineEncoding(bool crlf) : crlf_(crlf) {}

  void write(const Reply& reply, const std::string& /*content_type*/,
             core::Progress& progress) const override {
    const auto space = [&progress](std::size_t size) { return progress.reply_space(size); };
    if (!is_short_line(reply)) return put_reply(reply, crlf_, space);
    char* out = space(reply.text.size() + (crlf_ ? 5 : 4));
    out = std::copy_n("OK ", 3, out);
    for (const char c : reply.text) *out++ = c;
    if (crlf_) *out++ = '\r';
    *out = '\n';
  }

  void append(std::string& wire, const Reply& reply,
              const std::string& /*content_type*/) const override {
    append_reply(wire, reply, crlf_);
  }

  void append_error(std::string& wire, std::string_view code, std::string_view why) const override {
    net::append_error(wire, code, why, crlf_);
  }

 private:
  bool crlf_;
};

constexpr LineEncoding kLf(false), kCrlf(true);

}  // namespace

void append_error(std::string& wire, std::string_view code, std::string_view message, bool crlf) {
  put_error(code, message, crlf, end_of(wire));
}

void append_reply(std::string& wire, const Reply& reply, bool crlf) {
  put_reply(reply, crlf, end_of(wire));
}

const ReplyEncoding& line_encoding(bool crlf) { return crlf ? kCrlf : kLf; }

}  // namespace tidepool::net
