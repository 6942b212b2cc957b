#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tidepool/pool.h"

namespace tidepool {
namespace {

int nice_value() { return getpriority(PRIO_PROCESS, static_cast<id_t>(gettid())); }

TEST(Priority, OnlyTheWorkersOfALowPoolAreNiced) {
  const int usual = nice_value();
  Pool low({.priority = Priority::low});
  EXPECT_EQ(low.submit(nice_value).get(), 19);
  EXPECT_EQ(Pool().submit(nice_value).get(), usual);
  EXPECT_EQ(nice_value(), usual);
}

}  // namespace
}  // namespace tidepool
