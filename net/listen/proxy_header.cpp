#include "net/listen/proxy_header.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/text.h"

namespace tidepool::net {
namespace {

using namespace std::string_view_literals;
using Status = ProxyHeader::Status;

constexpr std::string_view kV1Signature = "PROXY ";
constexpr std::size_t kV1MaxSize = 107;

constexpr std::string_view kV2Signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr std::size_t kV2FixedSize = 16, kV2MaxSize = 4096;
constexpr unsigned kV2Local = 0x20, kV2Proxy = 0x21;
constexpr unsigned kUnspecified = 0x00, kTcp4 = 0x11, kTcp6 = 0x21, kUnixStream = 0x31;

bool may_start_with(std::string_view input, std::string_view signature) {
  return signature.starts_with(input.substr(0, signature.size()));
}

std::optional<Endpoint> v1_endpoint(std::string_view family, std::string_view address,
                                    std::string_view port) {
  const bool is_v6 = address.find(':') != std::string_view::npos;
  if (family != (is_v6 ? "TCP6" : "TCP4")) return std::nullopt;
  const auto parsed_address = IpAddress::parse(address);
  const auto parsed_port = core::parse_number<std::uint16_t>(port);
  if (!parsed_address || !parsed_port) return std::nullopt;
  return Endpoint{*parsed_address, *parsed_port};
}

// "PROXY TCP4 <client> <server> <client port> <server port>\r\n"
ProxyHeader parse_v1(std::string_view input) {
  const std::size_t end = input.substr(0, kV1MaxSize).find('\n');
  if (end == std::string_view::npos) {
    return {input.size() < kV1MaxSize ? Status::incomplete : Status::invalid};
  }
  if (input[end - 1] != '\r') return {Status::invalid};

  const auto words = core::split_at(" ", input.substr(0, end - 1));
  if (words[1] == "UNKNOWN") return {Status::complete, end + 1};
  if (words.size() != 6) return {Status::invalid};
  const auto client = v1_endpoint(words[1], words[2], words[4]);
  const auto server = v1_endpoint(words[1], words[3], words[5]);
  if (!client || !server) return {Status::invalid};
  return {Status::complete, end + 1, client, server};
}

unsigned byte_at(std::string_view bytes, std::size_t offset) {
  return static_cast<unsigned char>(bytes[offset]);
}

std::uint16_t big_endian_at(std::string_view bytes, std::size_t offset) {
  return static_cast<std::uint16_t>(byte_at(bytes, offset) << 8 | byte_at(bytes, offset + 1));
}

IpAddress v2_address(std::string_view bytes) {
  IpAddress address = IpAddress::from_v4({});
  std::copy_backward(bytes.begin(), bytes.end(), address.bytes.end());
  return address;
}

// The signature, a command, a family and a length; then two addresses, two ports and extensions.
ProxyHeader parse_v2(std::string_view input) {
  if (input.size() < kV2FixedSize) return {Status::incomplete};
  const unsigned command = byte_at(input, 12);
  const unsigned family = byte_at(input, 13);
  const std::size_t size = kV2FixedSize + big_endian_at(input, 14);
  if ((command != kV2Local && command != kV2Proxy) || size > kV2MaxSize) return {Status::invalid};
  if (input.size() < size) return {Status::incomplete};
  if (command == kV2Local || family == kUnspecified || family == kUnixStream) {
    return {Status::complete, size};
  }

  const std::string_view body = input.substr(kV2FixedSize, size - kV2FixedSize);
  const std::size_t width = family == kTcp4 ? 4 : 16;
  if ((family != kTcp4 && family != kTcp6) || body.size() < 2 * width + 4) return {Status::invalid};
  return {Status::complete, size,
          Endpoint{v2_address(body.substr(0, width)), big_endian_at(body, 2 * width)},
          Endpoint{v2_address(body.substr(width, width)), big_endian_at(body, 2 * width + 2)}};
}

}  // namespace

ProxyHeader parse_proxy_header(std::string_view input) {
  if (may_start_with(input, kV1Signature)) return parse_v1(input);
  if (may_start_with(input, kV2Signature)) return parse_v2(input);
  return {Status::invalid};
}

}  // namespace tidepool::net
