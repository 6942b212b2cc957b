#include "net/work/reply_format.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::net {
namespace {

std::string frame_line(std::uint64_t size, bool crlf) {
  return fmt::format("DATA {}{}", size, crlf ? "\r\n" : "\n");
}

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
void put_error(ErrorCode code, std::string_view message, bool crlf, Space space) {
  put_line(fmt::format("ERR {} ", meaning_of(code).word),
           message.empty() ? "no reason given" : core::escape_controls(message), crlf, space);
}

template <typename Space>
void put_reply(const Reply& reply, bool crlf, Space space) {
  const std::string_view text = reply.text;
  if (const auto code = error_in(reply)) return put_error(*code, text, crlf, space);
  if (reply.status == Reply::Status::data || text.find('\n') != std::string_view::npos) {
    return put_line(frame_line(text.size(), crlf), text, crlf, space);
  }
  put_line(text.empty() ? "OK" : "OK ", text, crlf, space);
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

  void write(const Reply& reply, core::Progress& progress) const override {
    const auto space = [&progress](std::size_t size) { return progress.reply_space(size); };
    if (!is_short_line(reply)) return put_reply(reply, crlf_, space);
    char* out = space(reply.text.size() + (crlf_ ? 5 : 4));
    out = std::copy_n("OK ", 3, out);
    for (const char c : reply.text) *out++ = c;
    if (crlf_) *out++ = '\r';
    *out = '\n';
  }

  std::string encode(const Reply& reply) const override {
    std::string wire;
    put_reply(reply, crlf_, end_of(wire));
    return wire;
  }

  std::string encode(const Error& error) const override {
    std::string wire;
    put_error(error.code, error.why, crlf_, end_of(wire));
    return wire;
  }

  Envelope envelope(const HttpResponse& /*head*/, std::uint64_t size) const override {
    return {frame_line(size, crlf_), crlf_ ? "\r\n" : "\n"};
  }

 private:
  bool crlf_;
};

constexpr LineEncoding kLf(false), kCrlf(true);

}  // namespace

const ReplyEncoding& line_encoding(bool crlf) { return crlf ? kCrlf : kLf; }

}  // namespace tidepool::net
