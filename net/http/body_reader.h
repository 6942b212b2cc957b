#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::net {

// Takes a request's body out of its framing, from pieces of any size. Chunks must be exactly as
// RFC 9112 has them. Their extensions and trailers are dropped.
class HttpBodyReader {
 public:
  // Without a size, it comes in chunks.
  explicit HttpBodyReader(std::optional<std::uint64_t> size);

  // Consumes some of `input`, and returns the content among it, which may be none.
  std::string_view next(std::string_view& input);

  bool is_complete() const { return state_ == State::complete; }
  bool is_invalid() const { return state_ == State::invalid; }
  std::size_t held_bytes() const { return line_.size(); }

 private:
  enum class State { content, size_line, end_of_chunk, trailer, complete, invalid };

  State after_line(std::string_view line);

  const bool is_in_chunks_;
  std::uint64_t remaining_;  // Of the body or the chunk.
  State state_;
  std::string line_;
  std::size_t framing_bytes_ = 0;  // Since the last content.
};

}  // namespace tidepool::net
