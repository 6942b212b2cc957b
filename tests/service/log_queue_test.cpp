#include "service/logging/log_queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

core::Instant soon() { return core::Clock::now() + 10s; }

TEST(LogQueue, AFullDiskDropsLinesAndSaysHowManyAfterwards) {
  std::atomic<bool> full = true;
  std::vector<std::string> written;
  LogQueue queue(
      [&](std::span<const std::string> lines) -> std::size_t {
        if (full) return 0;
        written.insert(written.end(), lines.begin(), lines.end());
        return lines.size();
      },
      1 << 20);
  for (int i = 0; i < 3; ++i) queue.push(log::Level::info, "lost");
  ASSERT_TRUE(queue.flush(soon()));
  EXPECT_EQ(queue.dropped(), 3U);

  full = false;
  queue.push(log::Level::info, "kept");
  ASSERT_TRUE(queue.flush(soon()));
  EXPECT_THAT(written,
              testing::UnorderedElementsAre(HasSubstr("kept"), HasSubstr("dropped 3 log lines")));
}

TEST(LogQueue, AStuckDiskBlocksNeitherLoggingNorAFlushPastItsDeadline) {
  os::Event stuck, released;
  std::vector<std::string> written;
  LogQueue queue(
      [&](std::span<const std::string> lines) {
        if (written.empty()) {
          stuck.set();
          released.wait();
        }
        written.insert(written.end(), lines.begin(), lines.end());
        return lines.size();
      },
      1);
  queue.push(log::Level::info, "first");
  stuck.wait();
  for (int i = 0; i < 10; ++i) queue.push(log::Level::info, "more");
  EXPECT_EQ(queue.dropped(), 9U);
  EXPECT_FALSE(queue.flush(core::Clock::now()));

  released.set();
  ASSERT_TRUE(queue.flush(soon()));
  EXPECT_THAT(written,
              ElementsAre(HasSubstr("first"), HasSubstr("dropped 9 log lines"), HasSubstr("more")));
}

}  // namespace
}  // namespace tidepool::service
