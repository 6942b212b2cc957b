#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/format.h"
#include "net/http/request_reader.h"

namespace tidepool::net {

// Reads a stream in pieces, as a session does, and describes each request and any fault on a line.
inline std::vector<std::string> read_http(std::string_view stream, std::size_t limit,
                                          const std::function<std::size_t()>& next_read_size,
                                          const std::function<void(const HttpRequest&)>& visit) {
  using Status = HttpRequestReader::Status;
  HttpRequestReader reader;
  std::vector<std::string> found;
  while (!stream.empty()) {
    const std::string_view part = stream.substr(0, next_read_size());
    stream.remove_prefix(part.size());
    const std::vector<char> read(part.begin(), part.end());
    for (std::string_view input(read.data(), read.size()); !input.empty();) {
      const Status status = reader.feed(input, limit);
      if (status == Status::incomplete) continue;
      if (status != Status::complete) {
        found.emplace_back(status == Status::invalid ? "invalid" : "too large");
        return found;
      }
      const HttpRequest& request = reader.request();
      visit(request);
      found.push_back(fmt::format("{} {} ?{} at {}: {}", request.method, request.path,
                                  request.query, request.header("Host").value_or("no host"),
                                  request.body));
      reader.clear();
    }
  }
  return found;
}

}  // namespace tidepool::net
