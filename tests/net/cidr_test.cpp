#include "net/cidr.h"

#include <gtest/gtest.h>

namespace tidepool::net {
namespace {

using namespace std::string_view_literals;

IpAddress address(std::string_view text) {
  const auto parsed = IpAddress::parse(text);
  EXPECT_TRUE(parsed) << text;
  return parsed.value_or(IpAddress{});
}

bool holds(std::string_view block, std::string_view member) {
  const auto parsed = Cidr::parse(block);
  EXPECT_TRUE(parsed) << block;
  return parsed && parsed->contains(address(member));
}

std::string reprinted(std::string_view block) {
  const auto parsed = Cidr::parse(block);
  return parsed ? parsed->text() : "invalid";
}

TEST(IpAddress, AMappedAddressIsItsIpv4Form) {
  EXPECT_EQ(address("::ffff:192.0.2.1"), address("192.0.2.1"));
  EXPECT_EQ(address("::FFFF:C000:201").text(), "192.0.2.1");
  EXPECT_FALSE(address("::192.0.2.1").is_v4());
}

TEST(IpAddress, KnowsLoopback) {
  for (const auto* text : {"127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(address(text).is_loopback()) << text;
  }
  for (const auto* text : {"0.0.0.0", "128.0.0.1", "::", "::2", "7f00::1"}) {
    EXPECT_FALSE(address(text).is_loopback()) << text;
  }
}

TEST(IpAddress, RefusesFormsThatSystemsReadDifferently) {
  for (const auto text :
       {""sv, "localhost"sv, "127.1"sv, "2130706433"sv, "010.0.0.1"sv, "0x7f.0.0.1"sv,
        "1.2.3.256"sv, "1.2.3.4.5"sv, "1.2.3.4."sv, "1.2.3.4:80"sv, " 1.2.3.4"sv, "1.2.3.4\0"sv,
        "[::1]"sv, "fe80::1%1"sv, ":"sv, "1::2::3"sv, "12345::"sv, "1:2:3:4:5:6:7"sv,
        "1:2:3:4:5:6:7:8:9"sv}) {
    EXPECT_FALSE(IpAddress::parse(text)) << text;
  }
}

TEST(Endpoint, BracketsIpv6) {
  EXPECT_EQ((Endpoint{address("127.0.0.1"), 7008}.text()), "127.0.0.1:7008");
  EXPECT_EQ((Endpoint{address("0:0:0:0:0:0:0:1"), 65535}.text()), "[::1]:65535");
}

TEST(Cidr, EndsExactlyAtItsPrefix) {
  EXPECT_FALSE(holds("172.16.0.0/12", "172.15.255.255"));
  EXPECT_TRUE(holds("172.16.0.0/12", "172.16.0.0"));
  EXPECT_TRUE(holds("172.16.0.0/12", "172.31.255.255"));
  EXPECT_FALSE(holds("172.16.0.0/12", "172.32.0.0"));
  EXPECT_TRUE(holds("fc00::/7", "fdff::1"));
  EXPECT_FALSE(holds("fc00::/7", "fe00::"));
  EXPECT_TRUE(holds("2001:db8::/127", "2001:db8::1"));
  EXPECT_FALSE(holds("2001:db8::/127", "2001:db8::2"));
}

TEST(Cidr, AnAddressAloneIsABlockOfOne) {
  EXPECT_TRUE(holds("192.0.2.2", "192.0.2.2"));
  EXPECT_FALSE(holds("192.0.2.2", "192.0.2.3"));
  EXPECT_FALSE(holds("::1", "::"));
}

TEST(Cidr, BitsBeyondThePrefixAreIgnored) { EXPECT_TRUE(holds("10.1.2.3/8", "10.200.0.1")); }

TEST(Cidr, NeverHoldsTheOtherFamily) {
  EXPECT_TRUE(holds("0.0.0.0/0", "::ffff:192.0.2.1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "::1"));
  EXPECT_TRUE(holds("::/0", "2001:db8::1"));
  EXPECT_FALSE(holds("::/0", "192.0.2.1"));
}

TEST(Cidr, PrintsInItsOwnFamily) {
  EXPECT_EQ(reprinted("192.0.2.1"), "192.0.2.1/32");
  EXPECT_EQ(reprinted("::ffff:10.0.0.0/104"), "10.0.0.0/8");
  EXPECT_EQ(reprinted("FD00:0::/8"), "fd00::/8");
}

TEST(Cidr, RefusesABadPrefix) {
  for (const auto* text :
       {"/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/ 8", "10.0.0.0/8/8",
        "10.0.0.0/255.0.0.0", "10.0.0.0/264", "10/8", "::/129", "::ffff:10.0.0.0/8"}) {
    EXPECT_EQ(reprinted(text), "invalid") << text;
  }
}

}  // namespace
}  // namespace tidepool::net
