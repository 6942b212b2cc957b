#include "core/os/processors_win32.h"

#include <gtest/gtest.h>

namespace tidepool::os {
namespace {

constexpr unsigned kServer2019 = 17763, kServer2022 = 20348;
constexpr std::uint64_t kGroupOf48 = (std::uint64_t{1} << 48) - 1;

TEST(Processors, OneGroupFollowsTheMask) {
  const Processors machine{8, 1, 0b110, 0xFF, kServer2022};
  EXPECT_EQ(machine.usable(), 2u);
  EXPECT_FALSE(machine.spans_groups());
}

TEST(Processors, AProcessHasOneGroupBeforeServer2022AndAllSince) {
  EXPECT_EQ((Processors{96, 2, kGroupOf48, kGroupOf48, kServer2019}.usable()), 48u);
  EXPECT_EQ((Processors{96, 2, kGroupOf48, kGroupOf48, kServer2022}.usable()), 96u);
}

TEST(Processors, AnAffinityConfinesItAndThreadsInOtherGroupsFreeIt) {
  EXPECT_EQ((Processors{96, 2, 0xF, kGroupOf48, kServer2022}.usable()), 4u);
  EXPECT_TRUE((Processors{96, 2, 0, 0, kServer2019}.spans_groups()));
}

}  // namespace
}  // namespace tidepool::os
