#pragma once

#include <cstddef>
#include <cstdint>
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
