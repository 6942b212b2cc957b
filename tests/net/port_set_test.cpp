#include "net/port_set.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace tidepool::net {
namespace {

TEST(PortSet, JoinsWhatOverlapsOrTouches) {
  const PortSet ports = PortSet::parse("8443, 7105 - 7129,7100-7110,7130,8443,65535");
  EXPECT_EQ(ports.text(), "7100-7130,8443,65535");
  EXPECT_EQ(ports.size(), 33U);
  EXPECT_TRUE(ports.contains(7130));
  EXPECT_FALSE(ports.contains(7131));
  EXPECT_EQ(PortSet::parse("1-65535").size(), 65535U);
}

TEST(PortSet, RefusesWhatIsNotPorts) {
  for (const char* text : {"", ",", "1,", "0", "0-5", "5-", "-5", "5-4", "1-2-3", "65536", "7,008",
                           "1..5", "1 2", "http"}) {
    EXPECT_THROW(PortSet::parse(text), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace tidepool::net
