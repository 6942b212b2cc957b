#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::net {

// One request, or the fault that stands in its place.
struct Frame {
  enum class Kind { line, data, too_long, malformed };

  Kind kind = Kind::line;
  std::string_view text;  // The request from its verb on; if malformed, what is wrong.
};

// Cuts the work protocol's byte stream into frames. The frames do not depend on how the stream is
// split into reads.
class RequestParser {
 public:
  // Consumes `input` up to the end of the next frame, or all of it if that has not arrived. The
  // frame's text is valid until the next call, and as long as `input` is.
  std::optional<Frame> next(std::string_view& input, std::size_t limit);

  // A short cut for the frames after a line: cuts whole lines that start with `verb`, and end as
  // that line did, from the front of `input`, for as long as take(rest of the line) returns true.
  // They are the frames that next() would have given. `verb` ends in a space, and is not DATA.
  template <typename Take>
  void cut_lines_like_last(std::string_view& input, std::string_view verb, std::size_t limit,
                           Take take) const {
    if (!input.starts_with(verb)) return;
    std::string_view rest = input.substr(0, limit);
    rest = rest.substr(0, rest.find('\0'));
    const std::size_t offered = rest.size(), end_size = crlf_ ? 1 : 0;
    for (bool wanted = true; wanted;) {
      const std::size_t end = rest.find('\n');
      if (end == std::string_view::npos || end < verb.size() ||
          !std::equal(verb.begin(), verb.end(), rest.begin(), std::equal_to()) ||
          (rest[end - 1] == '\r') != (end_size == 1)) {
        break;
      }
      wanted = take(std::string_view(rest.data() + verb.size(), end - end_size - verb.size()));
      rest.remove_prefix(end + 1);
    }
    input.remove_prefix(offered - rest.size());
  }

  // What the end of input completes.
  std::optional<Frame> finish();

  // Drops the unfinished request and skips the rest of it.
  void abandon();

  // Frees the last frame's text.
  void release_frame() { std::string().swap(frame_); }

  std::size_t buffered() const { return line_.size() + body_.size(); }

  // How to end the reply to the last frame. One that is too long follows the line before it.
  bool last_was_crlf() const { return crlf_; }

 private:
  enum class State { line, body, after_body, skipping_body, skipping_line };

  std::size_t find_line_end(std::string_view input) const;
  std::optional<Frame> read_line(std::string_view& input, std::size_t limit);
  std::optional<Frame> end_line(std::string_view line, std::size_t limit);
  std::optional<Frame> begin_body(std::string_view count, std::size_t limit);
  void read_body(std::string_view& input);
  Frame overlong_line();

  State state_ = State::line;
  bool crlf_ = false;      // Of the last line whose end was used.
  bool after_cr_ = false;  // The unfinished line ends in CR so far.
  std::uint64_t body_remaining_ = 0;
  std::string line_, body_, frame_;
};

}  // namespace tidepool::net
