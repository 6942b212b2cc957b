#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/format.h"
#include "net/http/body_reader.h"
#include "net/http/request_reader.h"

namespace tidepool::net {

// Reads a stream in pieces, as a session does, and describes each request and any fault on a line.
inline std::vector<std::string> read_http(
    std::string_view stream, const std::function<std::size_t()>& next_read_size,
    const std::function<void(const HttpRequest&, const std::string& body)>& visit) {
  using Status = HttpRequestReader::Status;
  HttpRequestReader reader;
  std::optional<HttpBodyReader> body_reader;
  std::string body;
  std::vector<std::string> found;
  while (!stream.empty()) {
    const std::string_view part = stream.substr(0, next_read_size());
    stream.remove_prefix(part.size());
    const std::vector<char> read(part.begin(), part.end());
    for (std::string_view input(read.data(), read.size()); !input.empty();) {
      Status status = Status::complete;
      if (body_reader) {
        body += body_reader->next(input);
        if (body_reader->is_invalid()) status = Status::invalid;
      } else if (status = reader.feed(input); status == Status::complete) {
        body_reader.emplace(reader.request().body_size);
      }
      if (status == Status::invalid || status == Status::too_large) {
        found.emplace_back(status == Status::invalid ? "invalid" : "too large");
        return found;
      }
      if (!body_reader || !body_reader->is_complete()) continue;
      const HttpRequest& request = reader.request();
      visit(request, body);
      found.push_back(fmt::format("{} {} ?{} at {}: {}", request.method, request.path,
                                  request.query, request.header("Host").value_or("no host"), body));
      reader.clear();
      body_reader.reset();
      body.clear();
    }
  }
  return found;
}

}  // namespace tidepool::net
