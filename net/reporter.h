#pragma once

#include <string>
#include <string_view>

#include "net/server_stats.h"

namespace tidepool::net {

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  std::string headers{};  // Whole lines, which hold no client's text.
  std::string_view security_policy = "sandbox";
};

// Supplies what the server says about itself. Called on the I/O threads, so it must not block.
class Reporter {
 public:
  virtual ~Reporter() = default;

  // One line of JSON, for STATS.
  virtual std::string stats_json(const ServerStats& server) = 0;

  // The answer to a GET of `path`, which has no query string.
  virtual HttpResponse http_get(std::string_view path, const ServerStats& server) = 0;

  // The answer to HAProxy's agent check, without a line end.
  virtual std::string agent_line(const ServerStats& server) = 0;
};

}  // namespace tidepool::net
