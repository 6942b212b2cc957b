#include "core/pool/supervisor.h"

#include <gtest/gtest.h>

#include <deque>

#include "tests/core/probe.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

class SupervisorTest : public testing::Test {
 protected:
  const Probe& submit(WorkerPool& pool, bool blocks, Gate* gate = nullptr) {
    Probe& probe = probes_.emplace_back();
    probe.gate = gate;
    if (blocks) probe.body = [this](const std::stop_token& stop) { return door_.pass(stop); };
    prober_.submit(pool, {&probe});
    return probe;
  }

  Door door_;
  std::deque<Probe> probes_;
  Prober prober_;
  Gate gate_;
  std::unique_ptr<Supervisor> supervisor_ = std::make_unique<Supervisor>();
};

TEST_F(SupervisorTest, ASaturatedPoolLeavesAnotherAnsweringAndGrowing) {
  const auto full =
      supervisor_->add_pool("full", {.min_workers = 1, .max_workers = 1, .max_queue = 2});
  const auto other = supervisor_->add_pool("other", {.min_workers = 1});
  for (int i = 0; i < 10; ++i) submit(*full, true);
  ASSERT_EQ(full->stats().count(Outcome::busy), 7U);

  for (int i = 0; i < 3; ++i) submit(*other, true);
  const Probe& quick = submit(*other, false);
  ASSERT_TRUE(eventually([&] { return quick.returns == 1 && door_.waiting() == 4; }));
  EXPECT_EQ(quick.outcome(), "ok");
  EXPECT_EQ(other->stats().refused(), 0U);
  EXPECT_EQ(full->stats().completed(), 0U);
}

TEST_F(SupervisorTest, ARetiredPoolWorksUntilItsLastHolderLetsGo) {
  auto pool = supervisor_->add_pool("old", fixed_size(1));
  supervisor_->retire(pool);
  const Probe& probe = submit(*pool, false);
  ASSERT_TRUE(eventually([&] { return probe.returns == 1; }));
  EXPECT_EQ(probe.outcome(), "ok");
  EXPECT_EQ(supervisor_->pools().size(), 1U);

  const std::weak_ptr<WorkerPool> watched = std::exchange(pool, nullptr);
  EXPECT_TRUE(eventually([&] { return watched.expired(); }));
}

TEST_F(SupervisorTest, APoolThatIsAddedAgainWhileStillAtWorkKeepsItsWorkers) {
  const auto pool = supervisor_->add_pool("pool", fixed_size(1));
  supervisor_->retire(pool);
  EXPECT_EQ(supervisor_->add_pool("pool", fixed_size(1)), pool);
  EXPECT_EQ(supervisor_->pools().size(), 1U);
}

TEST_F(SupervisorTest, AGateHoldsAcrossPoolsAndItsNextRequestStartsInEither) {
  const auto old_pool = supervisor_->add_pool("old", fixed_size(2));
  const auto new_pool = supervisor_->add_pool("new", fixed_size(1));
  submit(*old_pool, true, &gate_);
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  gate_.set_limit(1);
  const Probe& gated = submit(*new_pool, false, &gate_);
  const Probe& behind_it = submit(*new_pool, false);
  ASSERT_TRUE(eventually([&] { return behind_it.returns == 1; }));
  EXPECT_EQ(gated.runs, 0);
  door_.open();
  EXPECT_TRUE(eventually([&] { return gated.returns == 1; }));
}

TEST_F(SupervisorTest, APoolAtRestIsNotVisitedForAnothersWork) {
  const auto clock_reads = std::make_shared<std::atomic<int>>(0);
  PoolEnvironment watched;
  watched.now = [clock_reads] {
    ++*clock_reads;
    return Clock::now();
  };
  supervisor_->add_pool("idle", fixed_size(1), watched);
  const auto busy = supervisor_->add_pool(
      "busy", {.min_workers = 1, .max_workers = 1, .max_wait = std::chrono::milliseconds(1)});
  submit(*busy, true);
  // Only a visit can expire a request.
  for (int visits = 0; visits < 40; ++visits) {
    const Probe& expiring = submit(*busy, true);
    ASSERT_TRUE(eventually([&] { return expiring.returns == 1 || expiring.runs == 1; }));
  }
  EXPECT_LT(*clock_reads, 20);
}

TEST_F(SupervisorTest, ItsEndHandsBackEveryRequest) {
  {
    const auto pool = supervisor_->add_pool("pool", fixed_size(1));
    submit(*pool, true);
    submit(*pool, true);
  }
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  supervisor_.reset();
  ASSERT_EQ(prober_.returned(), 2U);
  EXPECT_EQ(probes_[0].outcome(), "interrupted");
  EXPECT_EQ(probes_[1].outcome(), "unavailable");
}

}  // namespace
}  // namespace tidepool::core
