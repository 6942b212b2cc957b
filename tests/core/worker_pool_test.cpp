#include "core/pool/worker_pool.h"

#include <gtest/gtest.h>

#include <deque>
#include <numeric>
#include <system_error>

#include "core/pool/this_worker.h"
#include "tests/core/probe.h"
#include "tests/core/waiting.h"
#include "tidepool/worker_local.h"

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
    pool_ = std::make_unique<WorkerPool>("test", options, errands_, attention_, environment);
  }

  Probe& quick(std::uint64_t client = 0) {
    Probe& probe = probes_.emplace_back();
    probe.client = client;
    probe.reply = std::to_string(probes_.size()) + " ";
    return probe;
  }

  // Runs until the door opens or it is told to stop.
  Probe& blocking(std::uint64_t client = 0) {
    Probe& probe = quick(client);
    probe.body = [this](const std::stop_token& stop) { return door_.pass(stop); };
    return probe;
  }

  Probe& submit(Probe& probe) {
    prober_.submit(*pool_, {&probe});
    return probe;
  }

  Probe& occupy_a_worker(std::uint64_t client = 0) {
    Probe& probe = submit(blocking(client));
    EXPECT_TRUE(eventually([&] { return probe.runs == 1; }));
    return probe;
  }

  // Enough tiny requests for the pool to expect more of them.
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

  bool all_returned() const { return prober_.returned() == probes_.size(); }

  // The clock stands still meanwhile.
  static std::string_view outcome_of(const Probe& probe) {
    return eventually([&] { return probe.returns == 1; }) ? probe.outcome() : "no return";
  }

  std::atomic<Instant> now_{Instant() + 1h};
  int threads_allowed_ = 10'000;
  Door door_;
  std::deque<Probe> probes_;
  Prober prober_;
  Gate gate_;
  os::Event attention_;
  Errands errands_{attention_};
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
  Probe& lossless = quick(1);
  lossless.lossless = true;
  submit(lossless);
  EXPECT_EQ(prober_.returned(), 1U);
  EXPECT_EQ(outcome_of(extra), "busy");

  door_.open();
  EXPECT_EQ(outcome_of(last_to_fit), "ok");
  EXPECT_EQ(outcome_of(lossless), "ok");
  EXPECT_EQ(extra.runs, 0);
  EXPECT_EQ(pool_->stats().count(Outcome::withdrawn), 0U);
}

TEST_F(WorkerPoolTest, RequestsForIdleWorkersDoNotCountAgainstTheQueue) {
  start({.min_workers = 4, .max_workers = 4, .max_queue = 1});
  std::vector<Probe*> burst(5);
  for (Probe*& probe : burst) probe = &blocking();
  prober_.submit(*pool_, burst);
  EXPECT_TRUE(supervise_until([&] { return door_.waiting() == 4; }));
  EXPECT_EQ(prober_.returned(), 0U);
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

TEST_F(WorkerPoolTest, ARequestExpiresOnTimeWhileEveryWorkerIsStuck) {
  start({.min_workers = 1, .max_workers = 1, .max_wait = 5s});
  occupy_a_worker();
  const Probe& waiting = submit(quick());
  advance(5s - 1ms);
  EXPECT_EQ(waiting.returns, 0);
  advance(1ms);
  EXPECT_EQ(outcome_of(waiting), "timeout");
  EXPECT_EQ(waiting.runs, 0);
}

TEST_F(WorkerPoolTest, AnOverrunIsReportedEvenIfTheRequestIgnoresItsToken) {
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
  EXPECT_EQ(deaf.why, Fate::ran_too_long);
  EXPECT_EQ(deaf.returns, 0);
  EXPECT_EQ(pool_->stats().count(Outcome::interrupted), 1U);

  Probe& next = quick();
  next.body = [](const std::stop_token& stop) { return !stop.stop_requested(); };
  submit(next);
  door_.open();
  EXPECT_EQ(outcome_of(deaf), "interrupted");
  EXPECT_EQ(outcome_of(next), "ok");
  EXPECT_EQ(pool_->stats().completed(), 2U);
}

TEST_F(WorkerPoolTest, CancelSparesOtherClients) {
  start(fixed_size(2));
  const Probe& running = occupy_a_worker(1);
  const Probe& other = occupy_a_worker(2);
  const Probe& queued = submit(quick(1));
  pool_->cancel(1);
  EXPECT_EQ(outcome_of(queued), "withdrawn");
  EXPECT_EQ(outcome_of(running), "interrupted");
  EXPECT_EQ(running.why, Fate::cancelled);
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
  EXPECT_EQ(running.why, Fate::stopped_running);
  EXPECT_EQ(outcome_of(queued), "unavailable");
  EXPECT_EQ(outcome_of(submit(quick())), "unavailable");
  EXPECT_TRUE(supervise_until([&] { return pool_->stats().workers == 0; }));
}

TEST_F(WorkerPoolTest, ResizesWhileRequestsRunAndLosesNone) {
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

TEST_F(WorkerPoolTest, GrowsToItsMaximumForBlockedRequestsAndThenReturnsToItsMinimum) {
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

TEST_F(WorkerPoolTest, StaysUnderACeilingOnConnectionsAndKeepsTheWorkersThatHaveOne) {
  static constexpr int kCeiling = 6;
  struct Connection {
    explicit Connection(std::atomic<int>* count) : open(*count) {
      if (++open <= kCeiling) return;
      --open;
      throw std::runtime_error("too many connections");
    }
    ~Connection() { --open; }
    std::atomic<int>& open;
  };
  std::atomic<int> open{0};
  WorkerLocal<Connection> connection;
  start({});
  for (int i = 0; i < 200; ++i) {
    Probe& probe = quick();
    probe.body = [&](const std::stop_token& stop) {
      try {
        connection.get(&open);
      } catch (const std::runtime_error&) {
        return false;
      }
      return door_.pass(stop);
    };
    submit(probe);
  }
  const auto ceiling = static_cast<std::size_t>(Reason::ceiling);
  EXPECT_TRUE(supervise_until([&] {
    advance(100ms);
    const PoolStats stats = pool_->stats();
    return stats.decisions[ceiling] > 0 && stats.workers == kCeiling;
  }));
  EXPECT_EQ(open, kCeiling);

  door_.open();
  EXPECT_TRUE(eventually([&] { return all_returned(); }));
  EXPECT_LE(pool_->stats().count(Outcome::failed), 30U);
  pool_.reset();
}

TEST_F(WorkerPoolTest, AnswersEveryRequestWhenAllOfThemFail) {
  start({.min_workers = 1});
  for (int i = 0; i < 8; ++i) submit(blocking());
  ASSERT_TRUE(supervise_until([&] { return pool_->busy() == 8; }));
  for (int i = 0; i < 500; ++i) {
    Probe& probe = quick();
    probe.body = [](const std::stop_token&) { return false; };
    submit(probe);
  }
  door_.open();
  EXPECT_TRUE(eventually([&] { return all_returned(); }));
  EXPECT_EQ(pool_->stats().count(Outcome::failed), 500U);
}

TEST_F(WorkerPoolTest, ExcusedFailuresAreCountedButBenchNoWorker) {
  start({.min_workers = 1, .max_workers = 8});
  for (int i = 0; i < 8; ++i) submit(blocking());
  ASSERT_TRUE(supervise_until([&] { return pool_->busy() == 8; }));
  for (int i = 0; i < 500; ++i) {
    Probe& probe = quick();
    probe.excused = true;
    probe.body = [](const std::stop_token&) { return false; };
    submit(probe);
  }
  door_.open();
  ASSERT_TRUE(eventually([&] { return all_returned(); }));
  EXPECT_EQ(pool_->stats().count(Outcome::failed), 500U);

  // Nothing supervises the pool now, so a benched worker would stay benched.
  Door second_door;
  for (int i = 0; i < 8; ++i) {
    Probe& probe = quick();
    probe.body = [&](const std::stop_token& stop) { return second_door.pass(stop); };
    submit(probe);
    now_ = now_.load() + 1ms;
    // One at a time, or a worker might take two as a batch.
    EXPECT_TRUE(eventually([&] {
      pool_->cancel(1);  // Any call that finds requests waiting wakes a worker.
      return std::cmp_equal(second_door.waiting(), i + 1);
    }));
  }
  pool_.reset();
}

TEST_F(WorkerPoolTest, AResizeByTheConfigIsAmongTheDecisions) {
  start(fixed_size(2));
  pool_->configure({.min_workers = 1, .max_workers = 2});
  EXPECT_TRUE(pool_->stats().resizes.empty());
  pool_->configure(fixed_size(5));
  const std::vector<Resize> resizes = pool_->stats().resizes;
  ASSERT_EQ(resizes.size(), 1U);
  EXPECT_EQ(resizes[0].from, 2U);
  EXPECT_EQ(resizes[0].decision.workers, 5U);
  EXPECT_EQ(resizes[0].decision.reason, Reason::config);
}

TEST_F(WorkerPoolTest, AGateCapsItsRequestsWithoutHoldingWorkers) {
  start(fixed_size(3));
  gate_.set_limit(2);
  for (int i = 0; i < 5; ++i) {
    Probe& gated = blocking();
    gated.gate = &gate_;
    submit(gated);
  }
  ASSERT_TRUE(supervise_until([&] { return door_.waiting() == 2; }));
  const Probe& ungated = submit(quick());
  EXPECT_TRUE(supervise_until([&] { return ungated.returns == 1; }));
  const PoolStats stats = pool_->stats();
  EXPECT_EQ(stats.queued, 3U);
  EXPECT_EQ(stats.queued_for_gate, 3U);
  EXPECT_GT(stats.oldest.waiting, 0s);
  EXPECT_EQ(stats.oldest.waiting_for_worker, 0s);
  door_.open();
  EXPECT_TRUE(supervise_until([&] { return all_returned(); }));
}

TEST_F(WorkerPoolTest, ASlowRequestAmongTinyOnesHoldsUpNoneBeforeOrAfterIt) {
  start(fixed_size(2));
  warm_up();
  std::vector<Probe*> burst(21);
  for (std::size_t i = 0; i < burst.size(); ++i) burst[i] = i == 5 ? &blocking() : &quick();
  prober_.submit(*pool_, burst);
  EXPECT_TRUE(supervise_until([&] { return prober_.returned() == probes_.size() - 1; }));
  EXPECT_EQ(burst[5]->returns, 0);
}

TEST_F(WorkerPoolTest, CancellingOneClientLeavesAnothersTinyRequestsAlone) {
  start(fixed_size(1));
  warm_up();
  const std::vector<Probe*> burst = {&quick(1), &blocking(2), &quick(2), &quick(3)};
  prober_.submit(*pool_, burst);
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  pool_->cancel(2);
  std::string outcomes;
  for (const Probe* probe : burst) outcomes.append(outcome_of(*probe)).append(" ");
  EXPECT_EQ(outcomes, "ok interrupted withdrawn ok ");
}

TEST_F(WorkerPoolTest, RequestsThatMayNotStartComeBackUncounted) {
  start(fixed_size(1));
  warm_up();
  const std::vector<Probe*> burst = {&quick(), &quick(), &quick()};
  burst[1]->startable = false;
  prober_.submit(*pool_, burst);
  EXPECT_EQ(outcome_of(*burst[0]), "ok");
  EXPECT_EQ(outcome_of(*burst[1]), "postponed");
  EXPECT_EQ(outcome_of(*burst[2]), "postponed");
  const PoolStats stats = pool_->stats();
  EXPECT_EQ(std::accumulate(stats.outcomes.begin(), stats.outcomes.end(), 0ULL), 201U);
}

TEST_F(WorkerPoolTest, RepliesOfAnySizeComeBackWholeAndInOrder) {
  start(fixed_size(1));
  warm_up();
  std::vector<Probe*> burst;
  for (const std::size_t size : {1, 0, 16'383, 1, 1, 100'000, 9'000, 9'000, 16'384, 16'385, 0}) {
    burst.push_back(&quick());
    burst.back()->reply = std::string(size, static_cast<char>('a' + burst.size()));
  }
  prober_.submit(*pool_, burst);
  for (const Probe* probe : burst) EXPECT_EQ(outcome_of(*probe), "ok");
  EXPECT_EQ(pool_->stats().run.count(), probes_.size());
}

TEST_F(WorkerPoolTest, AStopCallbackThatBlocksHoldsUpNeitherItsCallerNorOtherStops) {
  start(fixed_size(2));
  Door callback_door;
  Probe& awkward = quick(1);
  awkward.body = [&](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&] { callback_door.pass(); });
    return door_.pass(stop);
  };
  submit(awkward);
  const Probe& other = occupy_a_worker(2);
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 2; }));
  pool_->cancel(1);
  EXPECT_TRUE(eventually([&] { return callback_door.waiting() == 1; }));
  pool_->cancel(2);
  EXPECT_TRUE(eventually([&] {
    errands_.supervise(Clock::now());
    return other.returns == 1;
  }));
  EXPECT_EQ(callback_door.waiting(), 1);
  callback_door.open();
  EXPECT_EQ(outcome_of(awkward), "interrupted");
}

TEST_F(WorkerPoolTest, MaxWorkersBoundsWorkerLocalValuesWhileWorkersRetire) {
  struct SlowToClose {
    explicit SlowToClose(Door* closing) : door(closing) {}
    ~SlowToClose() { door->pass(); }
    Door* door;
  };
  static const WorkerLocal<SlowToClose> connection;
  start(fixed_size(1));
  Probe& first = quick();
  first.body = [this](const std::stop_token&) { return connection.get(&door_).door != nullptr; };
  ASSERT_EQ(outcome_of(submit(first)), "ok");

  pool_->configure({.min_workers = 1, .max_workers = 1, .priority = Priority::low});
  ASSERT_TRUE(eventually([&] { return door_.waiting() == 1; }));
  const int threads_left = threads_allowed_;
  const Probe& second = submit(quick());
  advance(1s);
  EXPECT_EQ(threads_allowed_, threads_left);
  door_.open();
  EXPECT_TRUE(supervise_until([&] { return second.returns == 1; }));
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

TEST_F(WorkerPoolTest, ARequestIsNotStrandedWhenWorkersCannotBeReplaced) {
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

TEST_F(WorkerPoolTest, ANewPriorityAppliesToTheNextRequest) {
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
  EXPECT_FALSE(pool_->needs_supervision());
  submit(blocking());
  EXPECT_TRUE(attention_.wait_until(Clock::now()));
  EXPECT_TRUE(pool_->needs_supervision());
  EXPECT_TRUE(pool_->supervise({}));
}

}  // namespace
}  // namespace tidepool::core
