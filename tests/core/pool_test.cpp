#include "tidepool/pool.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/core/waiting.h"

namespace tidepool {
namespace {

using namespace std::chrono_literals;

constexpr PoolOptions kOneWorker{.min_workers = 1, .max_workers = 1};

template <typename Result>
bool is_ready(const std::future<Result>& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

TEST(Pool, EachFutureGivesItsOwnResult) {
  Pool pool;
  std::vector<std::future<int>> squares(1000);
  for (int i = 0; i < 1000; ++i) squares[i] = pool.submit([i] { return i * i; });
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(squares[i].get(), i * i);
}

TEST(Pool, TakesMoveOnlyFunctionsAndAnyKindOfResult) {
  Pool pool;
  auto moved =
      pool.submit([owned = std::make_unique<int>(7)]() mutable { return std::move(owned); });
  EXPECT_EQ(*moved.get(), 7);
  int target = 0;
  pool.submit([&] { target = 1; }).get();
  EXPECT_EQ(target, 1);
  EXPECT_EQ(&pool.submit([&]() -> int& { return target; }).get(), &target);
}

// Exceptions are taken once the pool has gone, here and below: ThreadSanitizer cannot see the
// standard library count the references to one.
TEST(Pool, AnExceptionGoesToItsFutureAndTheWorkerLivesOn) {
  std::future<void> standard, other;
  {
    const WorkerLocal<int> tasks_run;
    Pool pool(kOneWorker);
    standard = pool.submit([&] {
      ++tasks_run.get();
      throw std::out_of_range("no such row");
    });
    other = pool.submit([] { throw 42; });
    EXPECT_EQ(pool.submit([&] { return ++tasks_run.get(); }).get(), 2);
  }
  EXPECT_THROW(standard.get(), std::out_of_range);
  EXPECT_THROW(other.get(), int);
}

TEST(Pool, AFullQueueIsRefusedAtOnce) {
  std::future<void> extra;
  {
    Door door;
    Pool pool({.min_workers = 1, .max_workers = 1, .max_queue = 1});
    for (int i = 0; i < 3; ++i) extra = pool.submit([&] { door.pass(); });
    EXPECT_TRUE(is_ready(extra));
    door.open();
  }
  EXPECT_THROW(extra.get(), Refused);
}

TEST(Pool, ALongWaitIsRefused) {
  std::future<void> late;
  {
    Door door;
    Pool pool({.min_workers = 1, .max_workers = 1, .max_wait = 10ms});
    for (int i = 0; i < 2; ++i) late = pool.submit([&] { door.pass(); });
    EXPECT_TRUE(eventually([&] { return is_ready(late); }));
    door.open();
  }
  EXPECT_THROW(late.get(), Refused);
}

TEST(Pool, MaxRunSetsTheTokenAndTheResultStands) {
  Pool pool({.max_run = 10ms});
  const auto until_stopped = [](const std::stop_token& stop) {
    return eventually([&] { return stop.stop_requested(); });
  };
  EXPECT_TRUE(pool.submit(until_stopped).get());
}

int count_down(Pool& pool, int depth) {
  if (depth == 0) return 0;
  return 1 + pool.submit([&pool, depth] { return count_down(pool, depth - 1); }).get();
}

TEST(Pool, TasksMayWaitForOneAnotherUpToTheMaximumSize) {
  Pool pool({.min_workers = 1, .max_workers = 8});
  for (int i = 0; i < 200; ++i) pool.submit([] {}).get();  // It now expects tiny tasks.
  EXPECT_EQ(count_down(pool, 8), 8);
}

TEST(Pool, ATaskMayWaitForOneThatIsQueuedBehindIt) {
  std::promise<void> signal;
  Pool pool({.min_workers = 1});
  auto waiter = pool.submit([heard = signal.get_future()] { return heard.wait_for(30s); });
  pool.submit([&] { signal.set_value(); });
  EXPECT_EQ(waiter.get(), std::future_status::ready);
}

TEST(Pool, ItsEndWaitsForEveryTaskAndForThoseThatTheySubmit) {
  std::atomic<int> done{0};
  {
    Pool pool(kOneWorker);
    for (int i = 0; i < 100; ++i) pool.submit([&] { pool.submit([&] { ++done; }); });
  }
  EXPECT_EQ(done, 100);
}

TEST(Pool, RefusesImpossibleBounds) {
  EXPECT_THROW(Pool({.min_workers = 0}), std::invalid_argument);
  EXPECT_THROW(Pool({.min_workers = 3, .max_workers = 2}), std::invalid_argument);
  EXPECT_EQ(Pool({.min_workers = 3, .max_workers = 3}).workers(), 3U);
}

TEST(WorkerLocal, EachWorkerHasItsOwnUntilItRetires) {
  const auto counted = std::make_shared<int>();
  const WorkerLocal<std::shared_ptr<int>> copies;
  Door door;
  {
    Pool pool({.min_workers = 3, .max_workers = 3});
    for (int i = 0; i < 30; ++i) pool.submit([&] { return copies.get(counted) && door.pass(); });
    EXPECT_TRUE(eventually([&] { return door.waiting() == 3; }));
    door.open();
    pool.submit([] {}).get();
    EXPECT_EQ(counted.use_count(), 1 + 3);
  }
  EXPECT_EQ(counted.use_count(), 1);
}

TEST(WorkerLocal, AConstructorThatThrowsIsTriedAgain) {
  struct Number {
    explicit Number(const char* text) : value(std::stoi(text)) {}
    int value;
  };
  const WorkerLocal<Number> number;
  Pool pool(kOneWorker);
  const auto attempts = [&] {
    EXPECT_THROW(number.get("x"), std::invalid_argument);
    EXPECT_EQ(number.get("1").value, 1);
    EXPECT_EQ(number.get("2").value, 1);
  };
  pool.submit(attempts).get();
}

TEST(WorkerLocal, IsForWorkersOnly) { EXPECT_THROW(WorkerLocal<int>().get(), std::logic_error); }

}  // namespace
}  // namespace tidepool
