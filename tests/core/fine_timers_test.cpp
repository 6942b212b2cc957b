#include "core/os/fine_timers.h"

#include <gtest/gtest.h>

#include "tests/core/waiting.h"
#include "tidepool/pool.h"

namespace tidepool {
namespace {

TEST(FineTimers, AreHeldOnlyWhileAPoolHasWork) {
  Pool pool;
  EXPECT_TRUE(eventually([] { return !os::FineTimers::are_held(); }));
  EXPECT_TRUE(eventually([&] { return pool.submit(os::FineTimers::are_held).get(); }));
  EXPECT_TRUE(eventually([] { return !os::FineTimers::are_held(); }));
}

}  // namespace
}  // namespace tidepool
