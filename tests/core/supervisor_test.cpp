#include "core/supervisor.h"

#include <gtest/gtest.h>

#include <deque>

#include "tests/core/probe_task.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

class SupervisorTest : public testing::Test {
 protected:
  const Probe& submit(WorkerPool& pool, bool blocks) {
    Probe& probe = probes_.emplace_back();
    if (blocks) probe.body = [this](const std::stop_token& stop) { return door_.pass(stop); };
    Task* const task = &probe;
    pool.submit({&task, 1});
    return probe;
  }

  Door door_;
  std::deque<Probe> probes_;
  ProbeSink sink_;
  std::unique_ptr<Supervisor> supervisor_ = std::make_unique<Supervisor>();
};

TEST_F(SupervisorTest, ASaturatedPoolLeavesAnotherAnsweringAndGrowing) {
  const auto full =
      supervisor_->add_pool("full", {.min_workers = 1, .max_workers = 1, .max_queue = 2}, sink_);
  const auto other = supervisor_->add_pool("other", {.min_workers = 1}, sink_);
  for (int i = 0; i < 10; ++i) submit(*full, true);
  ASSERT_EQ(full->stats().count(Outcome::busy), 7U);

  for (int i = 0; i < 3; ++i) submit(*other, true);
  const Probe& quick = submit(*other, false);
  ASSERT_TRUE(eventually([&] { return quick.returns == 1 && door_.waiting() == 4; }));
  EXPECT_EQ(quick.outcome, Outcome::ok);
  EXPECT_EQ(other->stats().refused(), 0U);
  EXPECT_EQ(full->stats().completed(), 0U);
}

TEST_F(SupervisorTest, ARetiredPoolWorksUntilItsLastHolderLetsGo) {
  auto pool = supervisor_->add_pool("old", fixed_size(1), sink_);
  supervisor_->retire(pool);
  const Probe& probe = submit(*pool, false);
  ASSERT_TRUE(eventually([&] { return probe.returns == 1; }));
  EXPECT_EQ(probe.outcome, Outcome::ok);
  EXPECT_EQ(supervisor_->pools().size(), 1U);

  const std::weak_ptr<WorkerPool> watched = std::exchange(pool, nullptr);
  EXPECT_TRUE(eventually([&] { return watched.expired(); }));
}

TEST_F(SupervisorTest, ItsEndHandsBackEveryTask) {
  {
    const auto pool = supervisor_->add_pool("pool", fixed_size(1), sink_);
    submit(*pool, true);
    submit(*pool, true);
  }
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  supervisor_.reset();
  ASSERT_EQ(sink_.returned(), 2U);
  EXPECT_EQ(probes_[0].outcome, Outcome::interrupted);
  EXPECT_EQ(probes_[1].outcome, Outcome::unavailable);
}

}  // namespace
}  // namespace tidepool::core
