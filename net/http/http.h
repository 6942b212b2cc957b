#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/reporter.h"

namespace tidepool::net {

struct HttpRequest {
  std::string method;
  std::string path;  // Without the query string.
  std::optional<std::string> host;
};

// Reads the head of one request, from pieces of any size. What follows the head is ignored.
class HttpRequestReader {
 public:
  enum class Status { incomplete, invalid, too_large, complete };

  static constexpr std::size_t kMaxHeadBytes = 16 << 10;

  HttpRequestReader();
  ~HttpRequestReader();

  // Not to be called again once it has returned anything but `incomplete`.
  Status feed(std::string_view bytes);

  std::size_t bytes_fed() const { return bytes_fed_; }
  const HttpRequest& request() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::size_t bytes_fed_ = 0;
};

// Whether a Host header is "localhost" or a loopback address, with or without a port.
bool names_loopback(std::string_view host);

HttpResponse plain_response(int status, std::string_view line);

// The status line and headers, which say that the connection will close.
std::string response_head(const HttpResponse& response);

}  // namespace tidepool::net
