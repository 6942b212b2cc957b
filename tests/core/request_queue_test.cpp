#include "core/pool/request_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string>

#include "core/pool/gate.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;
using Slices = std::vector<Slice>;

// A request is named for its client and its place among that client's: a1, a2, b1.
struct Named final : Packet {
  void run(std::size_t, std::size_t, const std::stop_token&, Progress&) noexcept override {}
  std::size_t startable() const noexcept override { return first_postponed; }

  std::size_t earlier = 0;
  std::size_t first_postponed = 1'000'000;
};

std::string names(const Slices& slices) {
  std::string text;
  for (const Slice& slice : slices) {
    for (std::size_t i = slice.first; i < slice.first + slice.count; ++i) {
      text.append(text.empty() ? "" : " ").push_back(static_cast<char>(slice.packet->client));
      text += std::to_string(static_cast<Named*>(slice.packet)->earlier + i + 1);
    }
  }
  return text;
}

class RequestQueueTest : public testing::Test {
 protected:
  // Neighbours of the same client share a packet. Capital letters are lossless.
  void push(std::string_view clients, Gate* gate = nullptr) {
    while (!clients.empty()) {
      const char client = clients.front();
      const std::size_t count = std::min(clients.find_first_not_of(client), clients.size());
      Named& packet = packets_.emplace_back();
      packet.client = static_cast<unsigned char>(client);
      packet.gate = gate;
      packet.lossless = client < 'a';
      packet.earlier = std::exchange(made_[client], made_[client] + count);
      queue_.push({&packet, 0, count, now_});
      clients.remove_prefix(count);
    }
  }

  Gate* gate(int name, std::size_t limit) {
    gates_[name].set_limit(limit);
    return &gates_[name];
  }

  Slices pop(std::size_t most) {
    Slices taken;
    queue_.pop(most, taken, postponed_);
    return taken;
  }

  std::string pop_singly() {
    Slices order;
    for (auto one = pop(1); !one.empty(); one = pop(1)) order.push_back(one[0]);
    return names(order);
  }

  std::string expire(Instant queued_by) {
    Slices removed;
    queue_.remove_expired(queued_by, removed);
    return names(removed);
  }

  // What goes when one client's requests come to a full queue.
  std::string displaced_by(std::string_view newcomer) {
    push(newcomer);
    Slices removed;
    queue_.displace(newcomer.size(), static_cast<unsigned char>(newcomer.front()), removed);
    return names(removed);
  }

  const Instant start_ = Instant() + 1h;
  Instant now_ = start_;
  std::deque<Named> packets_;
  Slices postponed_;
  RequestQueue queue_;

 private:
  std::map<char, std::size_t> made_;
  std::map<int, Gate> gates_;
};

TEST_F(RequestQueueTest, OneRequestLeavesFromAnywhereInItsPacket) {
  push("aaaab", gate(1, 100));
  Slices removed;
  for (const std::size_t index : {1, 1, 3})
    queue_.remove_one({&packets_.front(), index, 1}, removed);
  EXPECT_EQ(names(removed), "a2 a4");
  queue_.remove_one({&packets_.back(), 0, 1}, removed);
  EXPECT_EQ(queue_.size(), 2U);
  EXPECT_EQ(pop_singly(), "a1 a3");
}

TEST_F(RequestQueueTest, ClientsTakeTurnsAndEachKeepsItsOrder) {
  push("aaaabbc");
  EXPECT_EQ(queue_.size(), 7U);
  EXPECT_EQ(pop_singly(), "a1 b1 c1 a2 b2 a3 a4");
  EXPECT_EQ(queue_.size(), 0U);
}

TEST_F(RequestQueueTest, ANewcomerWaitsForOneBatchOfADeepPipeline) {
  push(std::string(1000, 'a'));
  push("b");
  EXPECT_EQ(names(pop(3)), "a1 a2 a3");
  EXPECT_EQ(names(pop(3)), "b1");
  EXPECT_EQ(names(pop(3)), "a4 a5 a6");
}

TEST_F(RequestQueueTest, ABatchEndsRatherThanSplitAClientsRequests) {
  push("aabbcc");
  EXPECT_EQ(names(pop(5)), "a1 a2 b1 b2");
  EXPECT_EQ(names(pop(5)), "c1 c2");
}

TEST_F(RequestQueueTest, ManyClientsComeAndGo) {
  for (int round = 0; round < 3; ++round) {
    for (std::uint64_t client = 0; client < 1000; ++client) {
      packets_.emplace_back().client = client;
      queue_.push({&packets_.back(), 0, 1, now_});
    }
    const Slices taken = pop(2000);
    ASSERT_EQ(taken.size(), 1000U);
    for (std::uint64_t i = 0; i < 1000; ++i) ASSERT_EQ(taken[i].packet->client, i);
  }
}

TEST_F(RequestQueueTest, ReturnedRequestsGoFirstAndInOrder) {
  push("aaaab");
  Slices batch = pop(3);
  batch[0].take_front(1);
  queue_.unpop(batch);
  EXPECT_EQ(queue_.size(), 4U);
  EXPECT_EQ(pop_singly(), "a2 b1 a3 a4");
}

TEST_F(RequestQueueTest, WhatIsNotStartableIsPassedOverAndTakesNoPlaceInItsGate) {
  push("aaa", gate(1, 1));
  packets_.back().first_postponed = 0;
  push("bbb");
  packets_.back().first_postponed = 1;
  EXPECT_EQ(names(pop(10)), "b1");
  EXPECT_EQ(names(postponed_), "a1 a2 a3 b2 b3");
  EXPECT_EQ(gate(1, 1)->free_places(), 1U);
}

TEST_F(RequestQueueTest, RoomIsMadeAtTheCostOfTheLongestPipelinesNewestRequest) {
  push("baaaab");
  EXPECT_EQ(displaced_by("c"), "a4");
  EXPECT_EQ(queue_.size(), 6U);
  EXPECT_EQ(pop_singly(), "b1 a1 c1 b2 a2 a3");
}

TEST_F(RequestQueueTest, NoRoomIsMadeForAClientThatWouldThenHaveTheMost) {
  EXPECT_EQ(displaced_by("c"), "c1");
  push("aaabb");
  EXPECT_EQ(displaced_by("a"), "a4");
  EXPECT_EQ(displaced_by("b"), "b3");
  EXPECT_EQ(queue_.size(), 5U);
}

TEST_F(RequestQueueTest, AClientsOnlyRequestIsNeverDisplaced) {
  push("ab");
  EXPECT_EQ(displaced_by("c"), "c1");
}

TEST_F(RequestQueueTest, TheLongestIsFoundAfterOthersHaveShrunkOrLeft) {
  push("aaaaabbbbccc");
  EXPECT_EQ(displaced_by("d"), "a5");
  Slices removed;
  queue_.remove_client('a', removed);
  EXPECT_EQ(displaced_by("e"), "b4");
  EXPECT_EQ(names(pop(3)), "b1 b2 b3");
  EXPECT_EQ(displaced_by("f"), "c3");
}

TEST_F(RequestQueueTest, AClientsRequestsBehindEveryGateCountTogether) {
  push("aa", gate(1, 1));
  now_ += 1s;
  push("aabbbLLLLLL");
  EXPECT_EQ(displaced_by("c"), "a4");
}

TEST_F(RequestQueueTest, ALargeNewcomerGetsItsShareAndNoMore) {
  push("aaaaaa");
  displaced_by("bbbbbbbb");
  EXPECT_EQ(pop_singly(), "a1 b1 a2 b2 a3 b3");
}

TEST_F(RequestQueueTest, RequestsExpireByTheirOwnAge) {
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

TEST_F(RequestQueueTest, AReturnedRequestKeepsItsAge) {
  push("a");
  const auto batch = pop(1);
  EXPECT_EQ(expire(start_), "");
  queue_.unpop(batch);
  EXPECT_EQ(expire(start_), "a1");
}

TEST_F(RequestQueueTest, ALosslessRequestNeitherExpiresNorTakesUpRoom) {
  push("Ab");
  EXPECT_EQ(queue_.refusable(), 1U);
  EXPECT_EQ(expire(start_ + 24h), "b1");
  EXPECT_EQ(pop_singly(), "A1");
}

TEST_F(RequestQueueTest, AGateAdmitsUpToItsLimitOneAtATime) {
  push("aaab", gate(1, 2));
  EXPECT_EQ(queue_.runnable(), 2U);
  EXPECT_EQ(names(pop(10)), "a1");
  EXPECT_EQ(pop_singly(), "b1");
  EXPECT_EQ(queue_.runnable(), 0U);
  EXPECT_EQ(queue_.size(), 2U);
  gate(1, 2)->leave();
  EXPECT_EQ(pop_singly(), "a2");
}

TEST_F(RequestQueueTest, AFullGateHoldsUpNeitherOtherGatesNorItsClientsOtherRequests) {
  push("aa", gate(1, 1));
  EXPECT_EQ(pop_singly(), "a1");
  push("a");
  EXPECT_EQ(pop_singly(), "a3");
  push("a", gate(2, 1));
  EXPECT_EQ(pop_singly(), "a4");
}

TEST_F(RequestQueueTest, GatedAndUngatedRequestsTakeTurns) {
  push("aaa", gate(1, 10));
  EXPECT_EQ(names(pop(1)), "a1");
  push("bbb");
  EXPECT_EQ(pop_singly(), "a2 b1 a3 b2 b3");
}

TEST_F(RequestQueueTest, AClientAtManyGatesHasOneTurn) {
  for (int job = 0; job < 4; ++job) push("a", gate(job, 10));
  push("bb", gate(9, 10));
  EXPECT_EQ(pop_singly(), "a1 b1 a2 b2 a3 a4");
}

TEST_F(RequestQueueTest, ClientsAtTheSameManyGatesDelayANewcomerByOneTurnEach) {
  for (const int newcomers_job : {59, 60}) {
    for (int job = 0; job < 60; ++job) push("ab", gate(job, 1000));
    push("c", gate(newcomers_job, 1000));
    const std::string order = pop_singly();
    EXPECT_EQ(std::ranges::count(order.substr(0, order.find('c')), ' '), 2) << order;
  }
}

TEST_F(RequestQueueTest, AGateWithManyClientsHasOneTurn) {
  push("abcd", gate(1, 10));
  push("ee", gate(2, 10));
  EXPECT_EQ(pop_singly(), "a1 e1 b1 e2 c1 d1");
}

TEST_F(RequestQueueTest, AGateIsServedThoughItsClientsAreBusyAtOthers) {
  push(std::string(50, 'a'), gate(1, 1000));
  push(std::string(50, 'b'), gate(2, 1000));
  push("ab", gate(3, 1000));
  EXPECT_EQ(pop_singly().substr(0, 19), "a1 b1 a51 b2 a2 b51");
}

TEST_F(RequestQueueTest, RequestsBehindAFullGateAreNotWaitingForAWorker) {
  push("aa", gate(1, 1));
  EXPECT_EQ(pop_singly(), "a1");
  EXPECT_EQ(queue_.oldest_awaited().runnable, Instant::max());
  now_ += 1s;
  push("b");
  EXPECT_EQ(queue_.oldest_awaited().any, start_);
  EXPECT_EQ(queue_.oldest_awaited().runnable, now_);
}

TEST_F(RequestQueueTest, ALoweredLimitCountsWhatAlreadyRuns) {
  push("aa", gate(1, 2));
  EXPECT_EQ(pop_singly(), "a1 a2");
  Gate* const lowered = gate(1, 1);
  push("a", lowered);
  lowered->leave();
  EXPECT_EQ(pop_singly(), "");
  lowered->leave();
  EXPECT_EQ(pop_singly(), "a3");
}

TEST_F(RequestQueueTest, RequestsExpireBehindAFullGate) {
  push("aa", gate(1, 1));
  EXPECT_EQ(pop_singly(), "a1");
  EXPECT_EQ(expire(start_), "a2");
}

TEST_F(RequestQueueTest, RemovalReachesBehindEveryGate) {
  push("aba");
  push("ab", gate(1, 1));
  Slices removed;
  queue_.remove_client('a', removed);
  EXPECT_EQ(queue_.size(), 2U);
  queue_.remove_all(removed);
  std::ranges::sort(removed, {}, [](const Slice& slice) { return names({slice}); });
  EXPECT_EQ(names(removed), "a1 a2 a3 b1 b2");
  EXPECT_EQ(queue_.size(), 0U);
  push("a");
  EXPECT_EQ(pop_singly(), "a4");
}

}  // namespace
}  // namespace tidepool::core
