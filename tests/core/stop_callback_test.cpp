// Handlers rely on this of the standard library, and one toolchain needs a setting to give it.

#include <gtest/gtest.h>

#include <stop_token>
#include <vector>

#include "core/os/event.h"
#include "core/os/thread.h"

namespace tidepool::core {
namespace {

TEST(StopCallback, CanEndAtAnyMomentOfItsCall) {
  std::vector<std::stop_source> sources(10'000);
  os::Event listening, called;
  std::size_t ended = 0;
  {
    const os::Thread handler([&] {
      for (; ended < sources.size(); ++ended) {
        const std::stop_callback on_stop(sources[ended].get_token(), [&] {
          called.set();
          const Instant until = Clock::now() + std::chrono::microseconds(ended % 50);
          while (Clock::now() < until) continue;
        });
        listening.set();
        called.wait();
      }
    });
    for (std::stop_source& source : sources) {
      ASSERT_TRUE(listening.wait_until(Clock::now() + std::chrono::seconds(30)))
          << "the last callback's destructor has not returned";
      source.request_stop();
    }
  }
  EXPECT_EQ(ended, sources.size());
}

}  // namespace
}  // namespace tidepool::core
