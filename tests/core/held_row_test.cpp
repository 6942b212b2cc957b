#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <vector>

#include "core/pool/dispatcher.h"
#include "core/pool/gate.h"

namespace tidepool::core {
namespace {

// Five requests behind a gate of one, which ask for rows of four. The test is the worker, and the
// first request's body also plays the supervisor.
class HeldRowTest : public testing::Test {
 protected:
  struct Request final : Packet {
    void run(std::size_t, std::size_t, const std::stop_token&,
             Progress& progress) noexcept override {
      ++runs;
      if (body) return body(progress);
      progress.finish(Outcome::ok);
    }
    std::size_t row_size() const noexcept override { return 4; }

    std::function<void(Progress&)> body;
    int runs = 0;
  };

  HeldRowTest() {
    gate_.set_limit(1);
    for (Request& request : requests_) {
      request.gate = &gate_;
      dispatcher_.admit({&request, 0, 1}, requests_.size(), results_);
    }
  }

  void run_a_row(std::function<void(Progress&)> first) {
    requests_[0].body = std::move(first);
    ASSERT_TRUE(dispatcher_.begin(batch_, {}, results_));
    batch_.run();
    dispatcher_.end(batch_, {}, results_);
    EXPECT_EQ(gate_.free_places(), 1U);
  }

  bool split() { return dispatcher_.split(batch_, {}, results_); }

  std::vector<int> runs() const {
    std::vector<int> counts;
    counts.reserve(requests_.size());
    for (const Request& request : requests_) counts.push_back(request.runs);
    return counts;
  }

  Gate gate_;
  std::array<Request, 5> requests_;
  PoolRecorder recorder_{Instant()};
  Dispatcher dispatcher_{recorder_};
  Batch batch_;
  Dispatcher::Results results_;
};

TEST_F(HeldRowTest, WhatTheHolderHasReportedForIsNotRunAgain) {
  run_a_row([&](Progress& progress) {
    EXPECT_EQ(progress.hold().size(), 3U);
    EXPECT_TRUE(progress.finish(Outcome::ok));
    EXPECT_FALSE(split());
    EXPECT_TRUE(progress.finish(Outcome::failed));
    progress.release();
  });
  EXPECT_EQ(runs(), (std::vector{1, 0, 1, 1, 0}));
  EXPECT_EQ(results_.size(), 4U);
  EXPECT_EQ(recorder_.stats().count(Outcome::failed), 1U);
}

TEST_F(HeldRowTest, OnceReleasedThoseBehindASlowRequestReturnToTheQueue) {
  run_a_row([&](Progress& progress) {
    progress.hold();
    progress.finish(Outcome::ok);
    progress.release();
    EXPECT_TRUE(split());
    EXPECT_EQ(batch_.last_started().packet, &requests_[1]);
    EXPECT_FALSE(progress.finish(Outcome::ok));
  });
  EXPECT_EQ(results_.size(), 2U);
  EXPECT_EQ(dispatcher_.queued(), 3U);
}

TEST_F(HeldRowTest, ARowThatHasBeenSplitCannotBeHeld) {
  run_a_row([&](Progress& progress) {
    EXPECT_TRUE(split());
    EXPECT_TRUE(progress.hold().empty());
    progress.finish(Outcome::ok);
  });
  EXPECT_EQ(dispatcher_.queued(), 4U);
}

}  // namespace
}  // namespace tidepool::core
