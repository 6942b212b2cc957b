#include "net/listen/proxy_header.h"

#include <gtest/gtest.h>

#include <string>

namespace tidepool::net {
namespace {

using namespace std::string_literals;
using Status = ProxyHeader::Status;

constexpr char kLocal = 0x20, kProxy = 0x21, kTcp4 = 0x11, kUdp4 = 0x12, kTcp6 = 0x21;
const std::string kPorts = "\xC3\x50\x1B\x60";  // 50000 and 7008.
const std::string kV4Body = "\xC0\x00\x02\x01\x0A\x00\x00\x02"s + kPorts;

std::string v2(char command, char family, const std::string& body) {
  return "\r\n\r\n\0\r\nQUIT\n"s + command + family + static_cast<char>(body.size() >> 8) +
         static_cast<char>(body.size() & 0xFF) + body;
}

// Checks on the way that the header ends where it should, and that no part of it is enough.
std::string endpoints_in(const std::string& header) {
  for (std::size_t size = 0; size < header.size(); ++size) {
    EXPECT_EQ(parse_proxy_header(header.substr(0, size)).status, Status::incomplete) << size;
  }
  const ProxyHeader parsed = parse_proxy_header(header + "PING\n");
  EXPECT_EQ(parsed.status, Status::complete);
  EXPECT_EQ(parsed.size, header.size());
  if (!parsed.client || !parsed.server) return "none";
  return parsed.client->text() + " to " + parsed.server->text();
}

TEST(ProxyHeader, ReadsVersion1) {
  EXPECT_EQ(endpoints_in("PROXY TCP4 192.0.2.1 10.0.0.2 50000 7008\r\n"),
            "192.0.2.1:50000 to 10.0.0.2:7008");
  EXPECT_EQ(endpoints_in("PROXY TCP6 2001:db8::1 ::1 50000 7008\r\n"),
            "[2001:db8::1]:50000 to [::1]:7008");
}

TEST(ProxyHeader, ReadsVersion2) {
  EXPECT_EQ(endpoints_in(v2(kProxy, kTcp4, kV4Body)), "192.0.2.1:50000 to 10.0.0.2:7008");
  const std::string client = "\x20\x01\x0D\xB8" + std::string(11, '\0') + '\x01';
  const std::string server = std::string(15, '\0') + '\x01';
  EXPECT_EQ(endpoints_in(v2(kProxy, kTcp6, client + server + kPorts)),
            "[2001:db8::1]:50000 to [::1]:7008");
}

TEST(ProxyHeader, SkipsVersion2Extensions) {
  EXPECT_EQ(endpoints_in(v2(kProxy, kTcp4, kV4Body + "\x04\x01\x2C" + std::string(300, '\0'))),
            "192.0.2.1:50000 to 10.0.0.2:7008");
}

TEST(ProxyHeader, NamesNobodyWhenTheProxySpeaksForItself) {
  EXPECT_EQ(endpoints_in("PROXY UNKNOWN\r\n"), "none");
  EXPECT_EQ(endpoints_in("PROXY UNKNOWN ::1 ::1 1 2\r\n"), "none");
  EXPECT_EQ(endpoints_in(v2(kLocal, 0, "")), "none");
  EXPECT_EQ(endpoints_in(v2(kLocal, kTcp4, kV4Body)), "none");
}

TEST(ProxyHeader, RejectsMalformedHeaders) {
  for (const std::string& input : {
           "PI"s,
           "PROXY \n"s,
           "PROXY \r\n"s,
           "PROXY TCP4 192.0.2.1 10.0.0.2 50000 7008\n"s,
           "PROXY TCP4 192.0.2.1 10.0.0.2 50000\r\n"s,
           "PROXY TCP4 192.0.2.1 10.0.0.2 65536 7008\r\n"s,
           "PROXY TCP4 192.0.2.1  10.0.0.2 50000 7008\r\n"s,
           "PROXY TCP4 ::1 ::1 50000 7008\r\n"s,
           "PROXY TCP6 192.0.2.1 10.0.0.2 50000 7008\r\n"s,
           "PROXY TCP4 localhost 10.0.0.2 50000 7008\r\n"s,
           "PROXY TCP4 192.0.2.1\0x 10.0.0.2 50000 7008\r\n"s,
           v2(0x31, kTcp4, kV4Body),
           v2(kProxy, kUdp4, kV4Body),
           v2(kProxy, kTcp6, kV4Body),
           v2(kProxy, kTcp4, kV4Body.substr(1)),
       }) {
    EXPECT_EQ(parse_proxy_header(input).status, Status::invalid) << testing::PrintToString(input);
  }
}

TEST(ProxyHeader, RejectsAnOverlongHeaderWithoutWaitingForItsEnd) {
  EXPECT_EQ(parse_proxy_header("PROXY " + std::string(101, 'x')).status, Status::invalid);
  EXPECT_EQ(parse_proxy_header(v2(kProxy, kTcp4, std::string(5000, 'x')).substr(0, 16)).status,
            Status::invalid);
}

}  // namespace
}  // namespace tidepool::net
