#include "net/cidr.h"

#include <algorithm>
#include <asio/ip/address.hpp>

#include "core/text.h"
#include "net/asio_address.h"

namespace tidepool::net {
namespace {

constexpr int kMappedPrefixBits = 96;

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  // The system's parsers differ on zones, ports and short forms, and stop at a NUL.
  if (text.find_first_not_of("0123456789abcdefABCDEF.:") != text.npos) return std::nullopt;
  const bool v4 = text.find(':') == text.npos;
  const std::string whole(text);
  asio::error_code error;
  const auto address = v4 ? asio::ip::address(asio::ip::make_address_v4(whole, error))
                          : asio::ip::address(asio::ip::make_address_v6(whole, error));
  if (error || (v4 && address.to_string() != whole)) return std::nullopt;
  return from_asio(address);
}

IpAddress IpAddress::from_v4(const std::array<unsigned char, 4>& v4) {
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, v4[0], v4[1], v4[2], v4[3]}};
}

bool IpAddress::is_v4() const { return asio::ip::address_v6(bytes).is_v4_mapped(); }

bool IpAddress::is_loopback() const { return to_asio(*this).is_loopback(); }

std::string IpAddress::text() const { return to_asio(*this).to_string(); }

std::string Endpoint::text() const {
  const std::string host = address.is_v4() ? address.text() : "[" + address.text() + "]";
  return host + ":" + std::to_string(port);
}

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const auto slash = text.find('/');
  const auto base = IpAddress::parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  if (slash == text.npos) return Cidr{*base};

  const auto length = core::parse_number<std::uint8_t>(text.substr(slash + 1));
  const int implied = text.find(':') == text.npos ? kMappedPrefixBits : 0;
  if (!length || implied + *length > 128) return std::nullopt;
  const Cidr block{*base, implied + *length};
  if (base->is_v4() && block.bits < kMappedPrefixBits) return std::nullopt;
  return block;
}

bool Cidr::contains(const IpAddress& address) const {
  if (address.is_v4() != base.is_v4()) return false;
  for (int bit = 0; bit < bits; bit += 8) {
    const int difference = address.bytes[bit / 8] ^ base.bytes[bit / 8];
    if (difference >> std::max(8 - (bits - bit), 0) != 0) return false;
  }
  return true;
}

std::string Cidr::text() const {
  return base.text() + "/" + std::to_string(base.is_v4() ? bits - kMappedPrefixBits : bits);
}

}  // namespace tidepool::net
