#include "net/work/request_parser.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/text.h"

namespace tidepool::net {
namespace {

constexpr std::string_view kBodyTooLong = "DATA: no line end after the stated number of bytes";

// The size of the Telnet command that `text` starts with, if it does. PuTTY offers its options
// unasked, and carries on when they get no answer. No verb starts with these bytes.
std::size_t telnet_command_size(std::string_view text) {
  constexpr unsigned char kCommand = 255, kLowest = 240, kLowestWithOption = 251;
  if (text.size() < 2 || static_cast<unsigned char>(text[0]) != kCommand) return 0;
  const auto command = static_cast<unsigned char>(text[1]);
  if (command < kLowest || command == kCommand) return 0;
  return std::min<std::size_t>(command < kLowestWithOption ? 2 : 3, text.size());
}

std::string_view from_verb(std::string_view text) {
  while (const std::size_t size = telnet_command_size(text)) text.remove_prefix(size);
  text = core::without_byte_order_mark(text);
  while (!text.empty() && core::is_blank(text.front())) text.remove_prefix(1);
  return text;
}

}  // namespace

std::optional<Frame> RequestParser::next(std::string_view& input, std::size_t limit) {
  while (!input.empty()) {
    if (state_ == State::body || state_ == State::skipping_body) {
      read_body(input);
    } else if (auto frame = read_line(input, limit)) {
      return frame;
    }
  }
  return std::nullopt;
}

std::optional<Frame> RequestParser::finish() {
  std::optional<Frame> frame;
  if (state_ == State::line || state_ == State::after_body) {
    frame_ = std::exchange(line_, {});
    if (after_cr_) frame_.pop_back();
    frame = end_line(frame_, std::numeric_limits<std::size_t>::max());
    if (!frame && state_ == State::after_body) frame = end_line({}, 0);
  }
  if (state_ == State::body) {
    frame = {Frame::Kind::malformed, "DATA: the input ended before its last byte"};
  }
  abandon();
  return frame;
}

void RequestParser::abandon() {
  std::string().swap(line_);
  std::string().swap(body_);
  state_ = body_remaining_ > 0 ? State::skipping_body : State::skipping_line;
}

// A line ends at LF, or at the CR NUL that telnet sends for a bare CR.
std::size_t RequestParser::find_line_end(std::string_view input) const {
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (static_cast<unsigned char>(input[i]) > '\n') continue;
    if (input[i] == '\n') return i;
    if (input[i] == '\0' && (i > 0 ? input[i - 1] == '\r' : after_cr_)) return i;
  }
  return input.size();
}

std::optional<Frame> RequestParser::read_line(std::string_view& input, std::size_t limit) {
  std::string_view text = input.substr(0, find_line_end(input));
  const bool ended = text.size() < input.size();
  const bool ends_in_cr = text.empty() ? after_cr_ : text.back() == '\r';
  input.remove_prefix(text.size() + (ended ? 1 : 0));
  after_cr_ = ends_in_cr && !ended;

  std::optional<Frame> frame;
  if (state_ != State::skipping_line && line_.size() + text.size() > limit + (ends_in_cr ? 1 : 0)) {
    frame = overlong_line();
  }
  if (state_ == State::skipping_line) {
    if (ended) state_ = State::line;
    return frame;
  }
  if (!ended) {
    line_ += text;
    return std::nullopt;
  }
  if (!line_.empty()) {
    frame_ = std::exchange(line_, {});
    text = frame_ += text;
  }
  crlf_ = ends_in_cr;
  text.remove_suffix(ends_in_cr ? 1 : 0);
  return end_line(text, limit);
}

Frame RequestParser::overlong_line() {
  const bool after_body = state_ == State::after_body;
  abandon();
  if (after_body) return {Frame::Kind::malformed, kBodyTooLong};
  return {Frame::Kind::too_long};
}

std::optional<Frame> RequestParser::end_line(std::string_view line, std::size_t limit) {
  if (std::exchange(state_, State::line) == State::after_body) {
    frame_ = std::exchange(body_, {});
    if (!line.empty()) return Frame{Frame::Kind::malformed, kBodyTooLong};
    return Frame{Frame::Kind::data, from_verb(frame_)};
  }
  line = from_verb(line);
  if (line.empty()) return std::nullopt;
  if (core::to_lower(line.front()) == 'd') {
    std::string_view count = line;
    if (core::equal_ignoring_case(core::take_word(count), "DATA")) return begin_body(count, limit);
  }
  return Frame{Frame::Kind::line, line};
}

std::optional<Frame> RequestParser::begin_body(std::string_view count, std::size_t limit) {
  const auto size = core::parse_number<std::uint64_t>(core::trim(count));
  if (!size) return Frame{Frame::Kind::malformed, "DATA takes a number of bytes"};
  body_remaining_ = *size;
  if (*size > limit) {
    state_ = State::skipping_body;
    return Frame{Frame::Kind::too_long};
  }
  state_ = *size == 0 ? State::after_body : State::body;
  return std::nullopt;
}

void RequestParser::read_body(std::string_view& input) {
  const auto size =
      static_cast<std::size_t>(std::min<std::uint64_t>(body_remaining_, input.size()));
  if (state_ == State::body) body_ += input.substr(0, size);
  input.remove_prefix(size);
  body_remaining_ -= size;
  if (body_remaining_ == 0) {
    state_ = state_ == State::body ? State::after_body : State::skipping_line;
  }
}

}  // namespace tidepool::net
