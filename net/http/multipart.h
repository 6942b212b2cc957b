#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::net {

// The value of `name` in a header such as `form-data; name="a"`, without its quotes.
std::optional<std::string> header_parameter(std::string_view header, std::string_view name);

// Splits a multipart/form-data body into its parts, as it arrives. What it reports does not depend
// on where the pieces end, and it keeps no more than one part's headers.
class MultipartParser {
 public:
  static constexpr std::size_t kLongestBoundary = 200;
  static constexpr std::size_t kMostHeaderBytes = 8 << 10;
  static constexpr std::size_t kMostParts = 2000;

  class Listener {
   public:
    // Both names are the client's text.
    virtual void begin_part(const std::string& name,
                            const std::optional<std::string>& file_name) = 0;
    virtual void add_content(std::string_view bytes) = 0;

   protected:
    ~Listener() = default;
  };

  explicit MultipartParser(std::string_view boundary);

  void feed(std::string_view bytes, Listener& listener);

  // Whether the closing boundary has come.
  bool is_complete() const { return state_ == State::epilogue; }

  // What is wrong, in words that hold nothing of the client's; null while nothing is.
  const char* fault() const { return fault_; }

  std::size_t held_bytes() const { return kept_.size(); }

 private:
  enum class State { preamble, headers, content, epilogue };

  // Each consumes what it can, and returns whether it has come to the next state.
  bool read_to_boundary(std::string_view& input, Listener& listener);
  bool read_headers(std::string_view& input, Listener& listener);

  bool fail(const char* fault);

  const std::string delimiter_;
  State state_ = State::preamble;
  std::string kept_ = "\r\n";  // The first boundary need not follow a line end.
  std::size_t parts_ = 0;
  const char* fault_ = nullptr;
};

}  // namespace tidepool::net
