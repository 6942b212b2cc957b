#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::net {

// An address of either family. IPv4 is held in its IPv6-mapped form, so both spellings are equal.
struct IpAddress {
  std::array<unsigned char, 16> bytes{};

  static std::optional<IpAddress> parse(std::string_view text);
  static IpAddress from_v4(const std::array<unsigned char, 4>& v4);

  bool is_v4() const;
  bool is_loopback() const;
  std::string text() const;

  auto operator<=>(const IpAddress&) const = default;
};

struct Endpoint {
  IpAddress address;
  std::uint16_t port = 0;

  std::string text() const;  // "127.0.0.1:7008" or "[::1]:7008"

  auto operator<=>(const Endpoint&) const = default;
};

// A block of addresses of one family: "10.0.0.0/8", "fd00::/8", or a single address.
struct Cidr {
  IpAddress base;
  int bits = 128;  // Of the 128-bit form.

  static std::optional<Cidr> parse(std::string_view text);

  bool contains(const IpAddress& address) const;
  std::string text() const;

  bool operator==(const Cidr&) const = default;
};

}  // namespace tidepool::net
