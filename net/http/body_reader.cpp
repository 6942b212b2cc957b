#include "net/http/body_reader.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace tidepool::net {

HttpBodyReader::HttpBodyReader(std::optional<std::uint64_t> size)
    : is_in_chunks_(!size), remaining_(size.value_or(0)), state_(State::size_line) {
  if (size) state_ = *size == 0 ? State::complete : State::content;
}

std::string_view HttpBodyReader::next(std::string_view& input) {
  if (state_ == State::content) {
    const std::string_view content = input.substr(
        0, static_cast<std::size_t>(std::min<std::uint64_t>(remaining_, input.size())));
    input.remove_prefix(content.size());
    remaining_ -= content.size();
    framing_bytes_ = 0;
    if (remaining_ == 0) state_ = is_in_chunks_ ? State::end_of_chunk : State::complete;
    return content;
  }

  constexpr std::size_t kMostFramingBytes = 16 << 10;
  while (!input.empty() && state_ != State::content && state_ < State::complete) {
    const char byte = input.front();
    input.remove_prefix(1);
    const bool follows_cr = line_.ends_with('\r');
    const bool fits = byte == '\r' || byte == '\n' || state_ != State::end_of_chunk;
    if (!fits || follows_cr != (byte == '\n') || ++framing_bytes_ > kMostFramingBytes) {
      state_ = State::invalid;
    } else if (byte == '\n') {
      line_.pop_back();
      state_ = after_line(line_);
      line_.clear();
    } else {
      line_ += byte;
    }
  }
  return {};
}

HttpBodyReader::State HttpBodyReader::after_line(std::string_view line) {
  if (state_ == State::end_of_chunk) return State::size_line;
  if (state_ == State::trailer) {
    if (line.empty()) return State::complete;
    const std::size_t name_end = line.find_first_of(": \t");
    const bool is_field =
        name_end != std::string_view::npos && name_end > 0 && line[name_end] == ':';
    return is_field ? State::trailer : State::invalid;
  }
  const char* const end = line.data() + line.size();
  const auto size = std::from_chars(line.data(), end, remaining_, 16);
  const std::string_view extension = core::trim({size.ptr, end});
  if (size.ec != std::errc() || !(extension.empty() || extension.starts_with(';'))) {
    return State::invalid;
  }
  return remaining_ == 0 ? State::trailer : State::content;
}

}  // namespace tidepool::net
