#include "service/verbs/verbs.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <deque>

#include "core/os/thread.h"
#include "net/work/reply_format.h"
#include "service/verbs/turnstile.h"
#include "tests/core/waiting.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

// The reply as a client sees it, without its line end.
std::string ask(const Handler& verb, std::string_view argument, const std::stop_token& stop = {}) {
  const AppSettings app;
  std::string wire = net::line_encoding(false).encode(verb({argument, "127.0.0.1:1", stop, app}));
  wire.pop_back();
  return wire;
}

// Asks from a thread of its own, and tells the verb to stop once that has begun.
std::string ask_and_stop(const Handler& verb, std::string_view argument) {
  std::stop_source stop;
  std::atomic<bool> begun{false};
  std::string reply;
  {
    const os::Thread thread([&] {
      begun = true;
      reply = ask(verb, argument, stop.get_token());
    });
    EXPECT_TRUE(eventually([&] { return begun.load(); }));
    stop.request_stop();
  }
  return reply;
}

TEST(Verbs, EchoKeepsEveryByte) { EXPECT_EQ(ask(verbs::echo, " a\0\xFF "s), "OK  a\0\xFF "s); }

TEST(Verbs, WorkFollowsTheStatedSequence) {
  EXPECT_EQ(ask(verbs::work, "0"), "OK 1");
  std::uint64_t x = 1;
  for (int loops = 1; loops <= 300'000; ++loops) {
    x = x * 6364136223846793005U + 1442695040888963407U;
    x ^= x >> 33;
    if (loops < 10 || (loops + 1) % 32'768 < 3) {
      ASSERT_EQ(ask(verbs::work, std::to_string(loops)), "OK " + std::to_string(x)) << loops;
    }
  }
}

TEST(Verbs, ANumberMayHaveBlanksAroundItAndNothingElse) {
  for (const Handler verb : {verbs::work, verbs::sleep, verbs::lock}) {
    EXPECT_EQ(ask(verb, " \t01 "), ask(verb, "1"));
    for (const auto* bad : {"", "x", "-1", "+1", "1.5", "1e3", "1 2", "18446744073709551616"}) {
      EXPECT_TRUE(ask(verb, bad).starts_with("ERR bad_request ")) << bad;
    }
  }
  EXPECT_TRUE(ask(verbs::sleep, "4294967296").starts_with("ERR bad_request "));
  EXPECT_TRUE(ask(verbs::lock, "4294967296").starts_with("ERR bad_request "));
}

TEST(Verbs, TheLongestRequestsEndWhenToldToStop) {
  EXPECT_TRUE(ask_and_stop(verbs::work, "18446744073709551615").starts_with("ERR interrupted "));
  EXPECT_TRUE(ask_and_stop(verbs::sleep, "4294967295").starts_with("ERR interrupted "));
  EXPECT_TRUE(ask_and_stop(verbs::lock, "4294967295").starts_with("ERR interrupted "));
  EXPECT_EQ(ask(verbs::lock, "0"), "OK 0");
}

TEST(Verbs, SleepNeverEndsEarly) {
  const core::Instant start = core::Clock::now();
  EXPECT_EQ(ask(verbs::sleep, "20"), "OK 20");
  EXPECT_GE(core::Clock::now() - start, 20ms);
}

TEST(Verbs, LocksTakeTurns) {
  const core::Instant start = core::Clock::now();
  {
    std::deque<os::Thread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([] { EXPECT_EQ(ask(verbs::lock, "20"), "OK 20"); });
    }
  }
  EXPECT_GE(core::Clock::now() - start, 4 * 20ms);
}

TEST(Turnstile, AWaiterThatIsStoppedLeavesWithoutLettingAnotherIn) {
  Turnstile turnstile;
  std::atomic<bool> held{true}, waiting{false};
  std::unique_ptr<os::Thread> next;
  const Turnstile::Turn holder(turnstile, {});
  next = std::make_unique<os::Thread>([&] {
    waiting = true;
    const Turnstile::Turn turn(turnstile, {});
    EXPECT_FALSE(held);
  });
  EXPECT_TRUE(eventually([&] { return waiting.load(); }));

  const auto queue_up = [&](const Request& request) {
    const Turnstile::Turn turn(turnstile, request.stop);
    return Reply::ok(request.stop.stop_requested() ? "stopped" : "let in");
  };
  EXPECT_EQ(ask_and_stop(queue_up, ""), "OK stopped");
  held = false;
}

}  // namespace
}  // namespace tidepool::service
