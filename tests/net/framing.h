#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "net/work/request_parser.h"

namespace tidepool::net {

// A frame that has outlived the parser's next call.
struct KeptFrame {
  Frame::Kind kind;
  std::string text;
  bool crlf = false;

  bool operator==(const KeptFrame&) const = default;
};

struct Framing {
  std::vector<KeptFrame> frames;
  std::size_t most_buffered = 0;
};

// Feeds a parser as a connection does, to the end of input. Each read has a buffer of its own, so
// that a sanitizer sees any use of an earlier one.
inline Framing cut_into_frames(std::string_view stream, std::size_t limit,
                               const std::function<std::size_t()>& next_read_size) {
  RequestParser parser;
  Framing result;
  const auto keep = [&](const std::optional<Frame>& frame) {
    if (!frame) return;
    result.frames.push_back({frame->kind, std::string(frame->text), parser.last_was_crlf()});
  };
  while (!stream.empty()) {
    const std::string_view part = stream.substr(0, next_read_size());
    stream.remove_prefix(part.size());
    const std::vector<char> read(part.begin(), part.end());
    for (std::string_view input(read.data(), read.size()); !input.empty();) {
      const auto frame = parser.next(input, limit);
      keep(frame);
      if (!frame || frame->kind != Frame::Kind::line) continue;
      parser.cut_lines_like_last(input, "ECHO ", limit, [&](std::string_view argument) {
        const std::string text = "ECHO " + std::string(argument);
        keep(Frame{Frame::Kind::line, text});
        return true;
      });
    }
    parser.release_frame();
    result.most_buffered = std::max(result.most_buffered, parser.buffered());
  }
  keep(parser.finish());
  return result;
}

inline std::vector<KeptFrame> frames_of(std::string_view stream, std::size_t limit) {
  return cut_into_frames(stream, limit, [&] { return stream.size(); }).frames;
}

}  // namespace tidepool::net
