#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "net/cidr.h"

namespace tidepool::net {

// The PROXY protocol header, version 1 or 2, at the start of a connection.
struct ProxyHeader {
  enum class Status { incomplete, invalid, complete };

  Status status = Status::incomplete;
  std::size_t size = 0;  // Bytes that it took up, when complete.

  // Absent when the proxy speaks for itself, as in a health check.
  std::optional<Endpoint> client, server;
};

// `input` is all that has arrived so far. Never asks for more than 4 KiB.
ProxyHeader parse_proxy_header(std::string_view input);

}  // namespace tidepool::net
