#include "core/worker_pool.h"

#include <gtest/gtest.h>

#include <deque>
#include <system_error>

#include "core/this_worker.h"
#include "tests/core/probe_task.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// Real threads on a fake clock, with the test as their supervisor.
class WorkerPoolTest : public testing::Test {
 protected:
  ~WorkerPoolTest() override { door_.open(); }

  void start(const PoolOptions& options) {
    PoolEnvironment environment;
    environment.now = [this] { return now_.load(); };
    environment.start_thread = [this](std::function<void()> body) {
      if (threads_allowed_ == 0) throw std::system_error(EAGAIN, std::generic_category());
      --threads_allowed_;
      return std::make_unique<os::Thread>(std::move(body));
    };
    pool_ = std::make_unique<WorkerPool>("test", options, sink_, attention_, environment);
  }

  Probe& quick(std::uint64_t client = 0) {
    Probe& probe = probes_.emplace_back();
    probe.client = client;
    return probe;
  }

  // Runs until the door opens or it is told to stop.
  Probe& blocking(std::uint64_t client = 0) {
    Probe& probe = quick(client);
    probe.body = [this](const std::stop_token& stop) { return door_.pass(stop); };
    return probe;
  }

  Probe& submit(Probe& probe) {
    Task* const task = &probe;
    pool_->submit({&task, 1});
    return probe;
  }

  Probe& occupy_a_worker(std::uint64_t client = 0) {
    Probe& probe = submit(blocking(client));
    EXPECT_TRUE(eventually([&] { return probe.runs == 1; }));
    return probe;
  }

  // Enough tiny tasks for the pool to expect more of them.
  void warm_up() {
    for (int i = 0; i < 200; ++i) submit(quick());
    ASSERT_TRUE(supervise_until([&] { return all_returned(); }));
  }

  void advance(Duration time) {
    now_ = now_.load() + time;
    pool_->supervise({.cores = 4, .spare = 4});
  }

  bool supervise_until(const std::function<bool()>& condition) {
    return eventually([&] {
      advance(1ms);
      return condition();
    });
  }

  bool all_returned() const { return sink_.returned() == probes_.size(); }

  // The clock stands still meanwhile.
  static std::string_view outcome_of(const Probe& probe) {
    return eventually([&] { return probe.returns == 1; }) ? name_of(probe.outcome) : "no return";
  }

  std::atomic<Instant> now_{Instant() + 1h};
  int threads_allowed_ = 10'000;
  Door door_;
  std::deque<Probe> probes_;
  ProbeSink sink_;
  os::Event attention_;
  std::unique_ptr<WorkerPool> pool_;
};

TEST_F(WorkerPoolTest, TimesWaitingAndRunningApart) {
  start(fixed_size(1));
  occupy_a_worker();
  Probe& failing = quick();
  failing.body = [](const std::stop_token&) { return false; };
  submit(failing);
  advance(2s);
  door_.open();
  ASSERT_EQ(outcome_of(failing), "failed");

  const PoolStats stats = pool_->stats();
  EXPECT_EQ(stats.count(Outcome::ok), 1U);
  EXPECT_EQ(stats.count(Outcome::failed), 1U);
  EXPECT_NEAR(stats.wait.sum_seconds(), 2, 1e-6);
  EXPECT_NEAR(stats.run.sum_seconds(), 2, 1e-6);
}

TEST_F(WorkerPoolTest, AFullQueueRefusesAtOnce) {
  start({.min_workers = 1, .max_workers = 1, .max_queue = 2});
  occupy_a_worker();
  submit(quick());
  const Probe& last_to_fit = submit(quick());
  const Probe& extra = submit(quick());
  Probe& patient = quick();
  patient.patient = true;
  submit(patient);
  EXPECT_EQ(sink_.returned(), 2U);
  EXPECT_EQ(outcome_of(extra), "busy");
  EXPECT_EQ(outcome_of(patient), "withdrawn");

  door_.open();
  EXPECT_EQ(outcome_of(last_to_fit), "ok");
  EXPECT_EQ(extra.runs + patient.runs, 0);
}

TEST_F(WorkerPoolTest, TasksForIdleWorkersDoNotCountAgainstTheQueue) {
  start({.min_workers = 4, .max_workers = 4, .max_queue = 1});
  std::vector<Task*> burst(5);
  for (Task*& task : burst) task = &blocking();
  pool_->submit(burst);
  EXPECT_TRUE(supervise_until([&] { return door_.waiting() == 4; }));
  EXPECT_EQ(sink_.returned(), 0U);
}

TEST_F(WorkerPoolTest, AClientThatFillsTheQueueDoesNotShutOthersOut) {
  start({.min_workers = 1, .max_workers = 1, .max_queue = 3});
  occupy_a_worker(1);
  submit(quick(1));
  submit(quick(1));
  const Probe& newest = submit(quick(1));
  const Probe& other = submit(quick(2));
  EXPECT_EQ(outcome_of(newest), "busy");
  door_.open();
  EXPECT_EQ(outcome_of(other), "ok");
}

TEST_F(WorkerPoolTest, ATaskExpiresOnTimeWhileEveryWorkerIsStuck) {
  start({.min_workers = 1, .max_workers = 1, .max_wait = 5s});
  occupy_a_worker();
  const Probe& waiting = submit(quick());
  advance(5s - 1ms);
  EXPECT_EQ(waiting.returns, 0);
  advance(1ms);
  EXPECT_EQ(outcome_of(waiting), "timeout");
  EXPECT_EQ(waiting.runs, 0);
}

TEST_F(WorkerPoolTest, AnOverrunIsReportedEvenIfTheTaskIgnoresItsToken) {
  start({.min_workers = 1, .max_workers = 1, .max_run = 5s});
  Probe& deaf = quick();
  deaf.body = [this](const std::stop_token&) { return door_.pass(); };
  submit(deaf);
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  advance(5s - 1ms);
  EXPECT_EQ(deaf.interruptions, 0);
  advance(1ms);
  advance(1ms);
  EXPECT_EQ(deaf.interruptions, 1);
  EXPECT_EQ(deaf.why, Interruption::ran_too_long);
  EXPECT_EQ(deaf.returns, 0);

  Probe& next = quick();
  next.body = [](const std::stop_token& stop) { return !stop.stop_requested(); };
  submit(next);
  door_.open();
  EXPECT_EQ(outcome_of(deaf), "interrupted");
  EXPECT_EQ(outcome_of(next), "ok");
}

TEST_F(WorkerPoolTest, WithdrawSparesWhatRunsAndCancelSparesOtherClients) {
  start(fixed_size(2));
  const Probe& running = occupy_a_worker(1);
  const Probe& other = occupy_a_worker(2);
  const Probe& queued = submit(quick(1));
  pool_->withdraw(1);
  EXPECT_EQ(outcome_of(queued), "withdrawn");
  EXPECT_EQ(running.interruptions, 0);

  pool_->cancel(1);
  EXPECT_EQ(outcome_of(running), "interrupted");
  EXPECT_EQ(running.why, Interruption::cancelled);
  door_.open();
  EXPECT_EQ(outcome_of(other), "ok");
}

TEST_F(WorkerPoolTest, ShuttingDownInterruptsWhatRunsAndRefusesTheRest) {
  start(fixed_size(1));
  const Probe& running = occupy_a_worker();
  const Probe& queued = submit(quick());
  pool_->shut_down();
  pool_->configure(fixed_size(4));
  EXPECT_EQ(outcome_of(running), "interrupted");
  EXPECT_EQ(running.why, Interruption::stopping);
  EXPECT_EQ(outcome_of(queued), "unavailable");
  EXPECT_EQ(outcome_of(submit(quick())), "unavailable");
  EXPECT_TRUE(supervise_until([&] { return pool_->stats().workers == 0; }));
}

TEST_F(WorkerPoolTest, ResizesWhileTasksRunAndLosesNone) {
  start(fixed_size(1));
  for (int i = 0; i < 10; ++i) submit(blocking());
  pool_->configure(fixed_size(6));
  ASSERT_TRUE(supervise_until([&] { return door_.waiting() == 6; }));
  EXPECT_EQ(pool_->stats().queued, 4U);

  pool_->configure(fixed_size(2));
  advance(1s);
  EXPECT_EQ(pool_->busy(), 6U);
  door_.open();
  ASSERT_TRUE(supervise_until([&] { return all_returned() && pool_->stats().workers == 2; }));
  EXPECT_EQ(pool_->stats().count(Outcome::ok), 10U);
}

TEST_F(WorkerPoolTest, GrowsToItsMaximumForBlockedTasksAndThenReturnsToItsMinimum) {
  start({.min_workers = 1, .max_workers = 8, .max_wait = 24h, .max_run = 24h});
  const auto after_a_while = [&](const std::function<bool()>& condition) {
    return eventually([&] {
      advance(20ms);
      EXPECT_LE(pool_->stats().workers, 8U);
      return condition();
    });
  };
  for (int i = 0; i < 20; ++i) submit(blocking());
  ASSERT_TRUE(after_a_while([&] { return door_.waiting() == 8; }));
  door_.open();
  EXPECT_TRUE(after_a_while([&] { return all_returned() && pool_->stats().workers == 1; }));
}

TEST_F(WorkerPoolTest, AGateCapsItsTasksWithoutHoldingWorkers) {
  start(fixed_size(3));
  for (int i = 0; i < 5; ++i) {
    Probe& gated = blocking();
    gated.gate = {1, 2};
    submit(gated);
  }
  ASSERT_TRUE(supervise_until([&] { return door_.waiting() == 2; }));
  const Probe& ungated = submit(quick());
  EXPECT_TRUE(supervise_until([&] { return ungated.returns == 1; }));
  EXPECT_EQ(pool_->stats().queued, 3U);
  door_.open();
  EXPECT_TRUE(supervise_until([&] { return all_returned(); }));
}

TEST_F(WorkerPoolTest, ASlowTaskAmongTinyOnesHoldsUpNoneBeforeOrAfterIt) {
  start(fixed_size(2));
  warm_up();
  std::vector<Task*> burst(21);
  for (std::size_t i = 0; i < burst.size(); ++i) burst[i] = i == 5 ? &blocking() : &quick();
  pool_->submit(burst);
  EXPECT_TRUE(supervise_until([&] { return sink_.returned() == probes_.size() - 1; }));
  EXPECT_EQ(static_cast<Probe*>(burst[5])->returns, 0);
}

TEST_F(WorkerPoolTest, CancellingOneClientLeavesAnothersTinyTasksAlone) {
  start(fixed_size(1));
  warm_up();
  const std::vector<Task*> burst = {&quick(1), &blocking(2), &quick(2), &quick(3)};
  pool_->submit(burst);
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  pool_->cancel(2);
  std::string outcomes;
  for (Task* task : burst) outcomes.append(outcome_of(*static_cast<Probe*>(task))).append(" ");
  EXPECT_EQ(outcomes, "ok interrupted withdrawn ok ");
}

TEST_F(WorkerPoolTest, CannotBeMadeWithoutAnyThread) {
  threads_allowed_ = 0;
  EXPECT_THROW(start(fixed_size(2)), std::runtime_error);
}

TEST_F(WorkerPoolTest, WorksOnWithTheThreadsItGotAndMakesUpTheRestLater) {
  threads_allowed_ = 1;
  start(fixed_size(3));
  for (int i = 0; i < 50; ++i) submit(quick());
  ASSERT_TRUE(supervise_until([&] { return all_returned(); }));
  EXPECT_EQ(pool_->stats().count(Outcome::ok), 50U);
  EXPECT_EQ(pool_->stats().workers, 1U);

  for (int i = 0; i < 3; ++i) submit(blocking());
  threads_allowed_ = 2;
  EXPECT_TRUE(supervise_until([&] { return door_.waiting() == 3; }));
}

TEST_F(WorkerPoolTest, ATaskIsNotStrandedWhenWorkersCannotBeReplaced) {
  threads_allowed_ = 1;
  start({.min_workers = 1, .max_workers = 1, .max_wait = 1h});
  pool_->configure({.min_workers = 1, .max_workers = 1, .max_wait = 1h, .priority = Priority::low});
  ASSERT_TRUE(supervise_until([&] { return pool_->stats().workers == 0; }));
  const Probe& first = submit(quick());
  advance(1h);
  EXPECT_EQ(outcome_of(first), "timeout");

  const Probe& second = submit(quick());
  threads_allowed_ = 1;
  advance(1s);
  EXPECT_EQ(outcome_of(second), "ok");
}

TEST_F(WorkerPoolTest, ANewPriorityAppliesToTheNextTask) {
  PoolOptions options = fixed_size(2);
  start(options);
  for (const Priority priority : {Priority::low, Priority::normal}) {
    options.priority = priority;
    pool_->configure(options);
    Probe& probe = quick();
    probe.body = [priority](const std::stop_token&) { return this_worker::priority() == priority; };
    submit(probe);
    ASSERT_TRUE(supervise_until([&] { return all_returned(); }));
    EXPECT_EQ(outcome_of(probe), "ok");
  }
}

TEST_F(WorkerPoolTest, AnIdlePoolNeedsNoSupervisionUntilWorkArrives) {
  start(fixed_size(2));
  warm_up();
  ASSERT_TRUE(eventually([&] {
    advance(1s);
    return !pool_->supervise({});
  }));
  attention_.wait_until(Clock::now());
  submit(blocking());
  EXPECT_TRUE(attention_.wait_until(Clock::now()));
  EXPECT_TRUE(pool_->supervise({}));
}

}  // namespace
}  // namespace tidepool::core
