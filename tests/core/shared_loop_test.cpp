#include "core/pool/shared_loop.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>

#include "core/os/thread.h"
#include "core/pool/look_time.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// The test's thread is the worker.
class SharedLoopTest : public testing::Test {
 protected:
  ~SharedLoopTest() override { loop_.give_back(); }

  void borrow() {
    ASSERT_TRUE(loop_.ask());
    is_home_ = false;
    owner_.emplace([this] { is_home_ = loop_.lend_if_asked(); });
    const int before = rounds_;
    ASSERT_TRUE(eventually([&] { return loop_.run_round() && rounds_ > before; }));
  }

  [[nodiscard]] bool comes_home() {
    return eventually([this] { return is_home_.load(); });
  }
  void pass(Duration time) { now_ = now_.load() + time; }

  std::atomic<Instant> now_{Instant() + 1h};
  std::atomic<bool> is_home_{true};
  int rounds_ = 0;
  bool may_keep_ = true;
  SharedLoop loop_{[this] {
                     ++rounds_;
                     return may_keep_;
                   },
                   [this] { return now_.load(); }};
  std::optional<os::Thread> owner_;
};

TEST_F(SharedLoopTest, NoRoundRunsUntilItIsLent) {
  EXPECT_FALSE(loop_.lend_if_asked());
  ASSERT_TRUE(loop_.ask());
  EXPECT_FALSE(loop_.ask());
  EXPECT_TRUE(loop_.run_round());
  EXPECT_EQ(rounds_, 0);
  loop_.give_back();
  EXPECT_FALSE(loop_.lend_if_asked());
}

TEST_F(SharedLoopTest, ItsThreadWaitsUntilItIsGivenBack) {
  borrow();
  EXPECT_FALSE(is_home_);
  loop_.give_back();
  EXPECT_TRUE(comes_home());
  EXPECT_FALSE(loop_.run_round());
}

TEST_F(SharedLoopTest, ARoundCanEndTheLoan) {
  borrow();
  may_keep_ = false;
  EXPECT_FALSE(loop_.run_round());
  EXPECT_TRUE(comes_home());
}

TEST_F(SharedLoopTest, ASlowRequestLosesItAndSeveralStopTheLoansForAWhile) {
  for (int slow = 0; slow < 3; ++slow) {
    borrow();
    pass(2ms);
    ASSERT_TRUE(comes_home());
    EXPECT_FALSE(loop_.run_round());
  }
  ASSERT_TRUE(loop_.ask());
  EXPECT_FALSE(loop_.lend_if_asked());
  loop_.give_back();
  pass(100ms);
  borrow();
}

class LookTimeTest : public testing::Test {
 protected:
  void sleep(Duration until_called, Duration waking) {
    const Instant fell_asleep = now_;
    now_ += until_called + waking;
    look_time_.woke(fell_asleep, fell_asleep + until_called, now_);
  }

  // Returns for how long it looked.
  Duration look_for_work_due_in(Duration gap) {
    const Instant began = now_;
    look_time_.look([&] { return (now_ += 10us) - began >= gap; }, [this] { return now_; });
    return now_ - began;
  }

  Instant now_ = Instant() + 1h;
  LookTime look_time_{100us};
};

TEST_F(LookTimeTest, DoesNotLookAfterALongSleep) {
  sleep(1ms, 2ms);
  now_ += 1s;
  EXPECT_EQ(look_for_work_due_in(1s), 0us);
}

TEST_F(LookTimeTest, LooksForAsLongAsAWakeUpTakesWithinBounds) {
  for (const Duration waking : {10us, 1000us, 50'000us}) {
    sleep(10us, waking);
    now_ += 1s;
    EXPECT_EQ(look_for_work_due_in(1s),
              std::clamp(waking, LookTime::kShortest, LookTime::kLongest));
  }
}

TEST_F(LookTimeTest, ALightLoadAfterAHeavyOneSoonLetsItSleep) {
  sleep(10us, 3ms);
  now_ += 1s;
  int found = 0;
  while (found < 100 && look_for_work_due_in(1ms) == 1ms) ++found;
  EXPECT_GT(found, 0);
  EXPECT_LT(found, 20);
}

}  // namespace
}  // namespace tidepool::core
