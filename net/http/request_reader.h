#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidepool::net {

// The head of a request.
struct HttpRequest {
  // The first of that name, in any letter case, without the blanks around it.
  std::optional<std::string_view> header(std::string_view name) const;

  // Whether any header of that name, read as a list with commas, has this item.
  bool lists(std::string_view name, std::string_view item) const;

  std::string_view method;
  std::string path;   // Still escaped.
  std::string query;  // What followed the "?", still escaped.
  bool is_http_1_1 = true;
  bool keep_alive = false;
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<std::uint64_t> body_size = 0;  // Unknown if it comes in chunks.
};

// Reads the heads of requests, from pieces of any size. It refuses what two parsers could read
// differently, whether or not llhttp was built to be strict.
class HttpRequestReader {
 public:
  enum class Status { incomplete, complete, invalid, too_large };

  static constexpr std::size_t kMaxHeadBytes = 16 << 10;

  HttpRequestReader();
  ~HttpRequestReader();

  // Consumes `input` up to the end of the head. After `complete`, clear() must come first; after
  // a fault, the place of the next request is unknown.
  Status feed(std::string_view& input);

  // Frees the request, and expects another.
  void clear();

  // Blank lines between requests do not count as a beginning.
  bool has_begun() const;
  std::size_t held_bytes() const;
  const HttpRequest& request() const;

  // What made it invalid, in words that hold nothing of the client's.
  std::string_view fault() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace tidepool::net
