#include "core/task_queue.h"

#include <gtest/gtest.h>

#include <deque>
#include <string>

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

struct Named final : Task {
  Outcome run(const std::stop_token& /*stop*/) noexcept override { return Outcome::ok; }

  std::string name;
};

std::string names(Tasks tasks) {
  std::string text;
  for (Task* task : tasks) text += (text.empty() ? "" : " ") + static_cast<Named*>(task)->name;
  return text;
}

// A task is named for its client and its place among that client's: a1, a2, b1.
class TaskQueueTest : public testing::Test {
 protected:
  Named& make(char client) {
    Named& task = tasks_.emplace_back();
    task.client = static_cast<unsigned char>(client);
    task.name = client + std::to_string(++made_[client]);
    task.enqueued = now_;
    return task;
  }

  void push(std::string_view clients, Gate gate = {}) {
    for (const char client : clients) {
      Named& task = make(client);
      task.gate = gate;
      queue_.push(&task);
    }
  }

  std::vector<Task*> pop(std::size_t most) {
    std::vector<Task*> batch(most);
    batch.resize(queue_.pop(batch));
    return batch;
  }

  std::string pop_singly() {
    std::vector<Task*> order;
    for (auto one = pop(1); !one.empty(); one = pop(1)) order.push_back(one[0]);
    return names(order);
  }

  std::string expire(Instant enqueued_by) {
    std::vector<Task*> removed;
    queue_.remove_expired(enqueued_by, removed);
    return names(removed);
  }

  std::string evict_for(char client) {
    Task* const evicted = queue_.evict_for(make(client));
    return evicted ? names({&evicted, 1}) : "none";
  }

  const Instant start_ = Instant() + 1h;
  Instant now_ = start_;
  TaskQueue queue_;

 private:
  std::deque<Named> tasks_;
  std::map<char, int> made_;
};

TEST_F(TaskQueueTest, ClientsTakeTurnsAndEachKeepsItsOrder) {
  push("aaaabbc");
  EXPECT_EQ(queue_.size(), 7U);
  EXPECT_EQ(pop_singly(), "a1 b1 c1 a2 b2 a3 a4");
  EXPECT_EQ(queue_.size(), 0U);
}

TEST_F(TaskQueueTest, ANewcomerWaitsForOneBatchOfADeepPipeline) {
  push(std::string(1000, 'a'));
  push("b");
  EXPECT_EQ(names(pop(3)), "a1 a2 a3");
  EXPECT_EQ(names(pop(3)), "b1");
  EXPECT_EQ(names(pop(3)), "a4 a5 a6");
}

TEST_F(TaskQueueTest, ABatchEndsRatherThanSplitAClientsTasks) {
  push("aabbcc");
  EXPECT_EQ(names(pop(5)), "a1 a2 b1 b2");
  EXPECT_EQ(names(pop(5)), "c1 c2");
}

TEST_F(TaskQueueTest, ManyClientsComeAndGo) {
  for (int round = 0; round < 3; ++round) {
    std::vector<Task*> pushed;
    for (std::uint64_t client = 0; client < 1000; ++client) {
      pushed.push_back(&make('a'));
      pushed.back()->client = client;
      queue_.push(pushed.back());
    }
    EXPECT_EQ(pop(2000), pushed);
  }
}

TEST_F(TaskQueueTest, ReturnedTasksGoFirstAndInOrder) {
  push("aaaab");
  const auto batch = pop(3);
  queue_.unpop(std::span(batch).subspan(1));
  EXPECT_EQ(queue_.size(), 4U);
  EXPECT_EQ(pop_singly(), "a2 b1 a3 a4");
}

TEST_F(TaskQueueTest, RoomIsMadeAtTheCostOfTheLongestPipelinesNewestTask) {
  push("baaaab");
  EXPECT_EQ(evict_for('c'), "a4");
  EXPECT_EQ(queue_.size(), 5U);
  EXPECT_EQ(pop_singly(), "b1 a1 b2 a2 a3");
}

TEST_F(TaskQueueTest, NoRoomIsMadeForAClientThatWouldThenHaveTheMost) {
  EXPECT_EQ(evict_for('c'), "none");
  push("aaabb");
  EXPECT_EQ(evict_for('a'), "none");
  EXPECT_EQ(evict_for('b'), "none");
  EXPECT_EQ(queue_.size(), 5U);
}

TEST_F(TaskQueueTest, AClientsOnlyTaskIsNeverEvicted) {
  push("ab");
  EXPECT_EQ(evict_for('c'), "none");
}

TEST_F(TaskQueueTest, TasksExpireByTheirOwnAge) {
  push("ab");
  now_ += 1s;
  push("ac");
  now_ += 1s;
  push("a");
  EXPECT_EQ(expire(start_ - 1ms), "");
  EXPECT_EQ(expire(start_), "a1 b1");
  EXPECT_EQ(expire(start_), "");
  EXPECT_EQ(expire(start_ + 1s), "a2 c1");
  EXPECT_EQ(pop_singly(), "a3");
}

TEST_F(TaskQueueTest, AReturnedTaskKeepsItsAge) {
  push("a");
  const auto batch = pop(1);
  EXPECT_EQ(expire(start_), "");
  queue_.unpop(batch);
  EXPECT_EQ(expire(start_), "a1");
}

TEST_F(TaskQueueTest, APatientTaskNeverExpires) {
  Named& patient = make('a');
  patient.patient = true;
  queue_.push(&patient);
  push("b");
  EXPECT_EQ(expire(start_ + 24h), "b1");
  EXPECT_EQ(pop_singly(), "a1");
}

TEST_F(TaskQueueTest, AGateAdmitsUpToItsLimitOneAtATime) {
  const Gate gate{1, 2};
  push("aaab", gate);
  EXPECT_EQ(queue_.runnable(), 2U);
  EXPECT_EQ(names(pop(10)), "a1");
  EXPECT_EQ(pop_singly(), "b1");
  EXPECT_EQ(queue_.runnable(), 0U);
  EXPECT_EQ(queue_.size(), 2U);
  queue_.release(gate);
  EXPECT_EQ(pop_singly(), "a2");
}

TEST_F(TaskQueueTest, AFullGateHoldsUpNeitherOtherGatesNorItsClientsOtherTasks) {
  push("aa", {1, 1});
  EXPECT_EQ(pop_singly(), "a1");
  push("a");
  EXPECT_EQ(pop_singly(), "a3");
  push("a", {2, 1});
  EXPECT_EQ(pop_singly(), "a4");
}

TEST_F(TaskQueueTest, GatedAndUngatedTasksTakeTurns) {
  push("aaa", {1, 10});
  EXPECT_EQ(names(pop(1)), "a1");
  push("bbb");
  EXPECT_EQ(pop_singly(), "b1 a2 b2 a3 b3");
}

TEST_F(TaskQueueTest, ALoweredLimitCountsWhatAlreadyRuns) {
  push("aa", {1, 2});
  EXPECT_EQ(pop_singly(), "a1 a2");
  const Gate lowered{1, 1};
  push("a", lowered);
  queue_.release(lowered);
  EXPECT_EQ(pop_singly(), "");
  queue_.release(lowered);
  EXPECT_EQ(pop_singly(), "a3");
}

TEST_F(TaskQueueTest, TasksExpireBehindAFullGate) {
  push("aa", {1, 1});
  EXPECT_EQ(pop_singly(), "a1");
  EXPECT_EQ(expire(start_), "a2");
}

TEST_F(TaskQueueTest, RemovalReachesBehindEveryGate) {
  push("aba");
  push("ab", {1, 1});
  std::vector<Task*> removed;
  queue_.remove_client('a', removed);
  EXPECT_EQ(names(removed), "a1 a2 a3");
  queue_.remove_all(removed);
  EXPECT_EQ(names(removed), "a1 a2 a3 b1 b2");
  EXPECT_EQ(queue_.size(), 0U);
  push("a");
  EXPECT_EQ(pop_singly(), "a4");
}

}  // namespace
}  // namespace tidepool::core
