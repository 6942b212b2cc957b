#include <gtest/gtest.h>
#include <windows.h>

#include "tidepool/pool.h"

namespace tidepool {
namespace {

int thread_priority() { return GetThreadPriority(GetCurrentThread()); }

TEST(Priority, OnlyTheWorkersOfALowPoolAreBelowNormal) {
  Pool low({.priority = Priority::low});
  EXPECT_LT(low.submit(thread_priority).get(), THREAD_PRIORITY_NORMAL);
  EXPECT_EQ(Pool().submit(thread_priority).get(), THREAD_PRIORITY_NORMAL);
  EXPECT_EQ(thread_priority(), THREAD_PRIORITY_NORMAL);
}

}  // namespace
}  // namespace tidepool
