#include "net/options.h"

#include <algorithm>

namespace tidepool::net {

std::vector<IpAddress> ListenerOptions::addresses() const {
  if (address == "localhost") return {*IpAddress::parse("127.0.0.1"), *IpAddress::parse("::1")};
  if (address == "*") return {*IpAddress::parse("0.0.0.0"), *IpAddress::parse("::")};
  if (const auto numeric = IpAddress::parse(address)) return {*numeric};
  return {};
}

bool ListenerOptions::is_loopback() const {
  return !proxy_from && std::ranges::all_of(addresses(), &IpAddress::is_loopback);
}

std::string Listening::where() const {
  return (address.is_v4() ? address.text() : '[' + address.text() + ']') + ':' + ports.text();
}

}  // namespace tidepool::net
