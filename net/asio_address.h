#pragma once

#include <asio/ip/address.hpp>
#include <asio/ip/tcp.hpp>

#include "net/cidr.h"

namespace tidepool::net {

inline IpAddress from_asio(const asio::ip::address& address) {
  return address.is_v4() ? IpAddress::from_v4(address.to_v4().to_bytes())
                         : IpAddress{address.to_v6().to_bytes()};
}

template <typename Protocol>
Endpoint from_asio(const asio::ip::basic_endpoint<Protocol>& endpoint) {
  return {from_asio(endpoint.address()), endpoint.port()};
}

inline asio::ip::address to_asio(const IpAddress& address) {
  const asio::ip::address_v6 v6(address.bytes);
  if (v6.is_v4_mapped()) return asio::ip::make_address_v4(asio::ip::v4_mapped, v6);
  return v6;
}

template <typename Protocol = asio::ip::tcp>
asio::ip::basic_endpoint<Protocol> to_asio(const Endpoint& endpoint) {
  return {to_asio(endpoint.address), endpoint.port};
}

}  // namespace tidepool::net
