#include "net/listen/proxy_header.h"

#include <string>

#include "tests/fuzz/fuzz.h"

namespace tidepool::fuzz {
namespace {

using net::parse_proxy_header;
using net::ProxyHeader;
using Status = ProxyHeader::Status;

bool same(const ProxyHeader& a, const ProxyHeader& b) {
  return a.status == b.status && a.size == b.size && a.client == b.client && a.server == b.server;
}

// The verdict must not depend on how much has arrived.
void check_prefixes(std::string_view input, const ProxyHeader& whole) {
  bool decided = false;
  for (std::size_t size = 0; size <= input.size(); size += size < 128 ? 1 : 509) {
    const ProxyHeader early = parse_proxy_header(input.substr(0, size));
    decided = decided || early.status != Status::incomplete;
    require(!decided || same(early, whole), "more input does not change a verdict");
  }
}

void append_v2(std::string& header, const net::Endpoint& client, const net::Endpoint& server) {
  header.append("\r\n\r\n\0\r\nQUIT\n\x21\x21\0\x24", 16);
  for (const auto& end : {client, server}) {
    header.append(end.address.bytes.begin(), end.address.bytes.end());
  }
  for (const auto& end : {client, server}) {
    header += {static_cast<char>(end.port >> 8), static_cast<char>(end.port & 255)};
  }
}

void check_complete(std::string_view input, const ProxyHeader& header) {
  require(header.size > 0 && header.size <= input.size(), "a header is part of the input");
  require(same(parse_proxy_header(input.substr(0, header.size)), header),
          "what follows a header does not affect it");
  require(parse_proxy_header(input.substr(0, header.size - 1)).status == Status::incomplete,
          "a header ends at its last byte");
  require(header.client.has_value() == header.server.has_value(), "it names both ends or neither");
  if (!header.client || !header.server) return;

  std::string v2;
  append_v2(v2, *header.client, *header.server);
  const ProxyHeader again = parse_proxy_header(v2);
  require(again.client == header.client && again.server == header.server,
          "the same ends come back from version 2");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = as_text(data, size);
  const ProxyHeader header = parse_proxy_header(input);
  require(header.status != Status::incomplete || size < 4096, "it decides within 4 KiB");
  check_prefixes(input, header);
  if (header.status == Status::complete) check_complete(input, header);
  return 0;
}

}  // namespace tidepool::fuzz
