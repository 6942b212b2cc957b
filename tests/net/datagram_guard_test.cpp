#include "net/echo/datagram_guard.h"

#include <gtest/gtest.h>

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

class Guard : public testing::Test {
 protected:
  static DatagramEnds from(const char* address, std::uint16_t port = 50'000) {
    return {{*IpAddress::parse(address), port}, *IpAddress::parse("192.0.2.1")};
  }

  bool echoes(const DatagramEnds& ends, std::size_t size = 64) {
    return !guard_.objection(ends, size, now_);
  }

  int echoed_of(int datagrams, const char* address, std::size_t size = 64) {
    int echoed = 0;
    for (int i = 0; i < datagrams; ++i) {
      echoed += echoes(from(address, static_cast<std::uint16_t>(40'000 + i)), size);
    }
    return echoed;
  }

  DatagramGuard guard_{1};
  core::Instant now_ = core::Instant() + 1h;
};

TEST_F(Guard, AnswersOnlyOneHost) {
  for (const char* address : {"255.255.255.255", "224.0.0.251", "0.0.0.0", "ff02::1", "::"}) {
    EXPECT_FALSE(echoes(from(address))) << address;
  }
  DatagramEnds ends = from("2001:db8::1");
  EXPECT_TRUE(echoes(ends));
  ends.is_to_many = true;
  EXPECT_FALSE(echoes(ends));
}

TEST_F(Guard, AnswersNoServicesPortNorOurOwn) {
  guard_.set_own_ports(PortSet::parse("7100-7129"));
  for (const std::uint16_t port : {0, 7, 19, 53, 123, 1023, 1900, 7007, 7100, 7129, 11211}) {
    EXPECT_FALSE(echoes(from("192.0.2.7", port))) << port;
  }
  EXPECT_TRUE(echoes(from("192.0.2.7", 1024)));
  EXPECT_TRUE(echoes(from("192.0.2.7", 7130)));
}

TEST_F(Guard, BoundsEachSourceWhateverItsPorts) {
  EXPECT_EQ(echoed_of(2000, "192.0.2.7"), 500);
  EXPECT_EQ(echoed_of(2000, "192.0.2.8", 14'000), 50);
  now_ += 100ms;
  EXPECT_EQ(echoed_of(2000, "192.0.2.7"), 100);
  now_ += 1h;
  EXPECT_EQ(echoed_of(2000, "192.0.2.7"), 500);
}

TEST_F(Guard, AClientIsNewAfterAMinutesSilence) {
  const Endpoint client = from("192.0.2.7").peer;
  EXPECT_TRUE(guard_.is_new_client(client, 7100, now_));
  EXPECT_TRUE(guard_.is_new_client(client, 7101, now_));
  EXPECT_FALSE(guard_.is_new_client(client, 7100, now_ + 59s));
  EXPECT_FALSE(guard_.is_new_client(client, 7100, now_ + 118s));
  EXPECT_TRUE(guard_.is_new_client(client, 7100, now_ + 179s));
}

}  // namespace
}  // namespace tidepool::net
