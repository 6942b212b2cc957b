#include <gmock/gmock.h>

#include "core/log.h"
#include "core/text.h"
#include "net/secret.h"
#include "tests/net/manual_server.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

class ConnectionTest : public testing::Test {
 protected:
  ConnectionTest() {
    const Handler fill = [this](const Request& request) {
      ++fills_;
      return Reply::ok(std::string(core::parse_number<std::size_t>(request.argument).value(), 'x'));
    };
    server_.settings.commands.push_back({"FILL", "", {fill, server_.pool}});
    server_.settings.commands.push_back({"STUCK", "", {fill, stuck_pool_}});
    server_.reload();
  }

  ~ConnectionTest() override { server_.connections.abort_all(); }

  std::shared_ptr<FakeTransport> client(std::string_view input,
                                        Protocol protocol = Protocol::work) {
    auto transport = server_.connect(protocol);
    if (!input.empty()) transport->give(input);
    return transport;
  }

  std::string response_to(std::string_view request, const std::string& address = "::1") {
    const auto transport = server_.connect(Protocol::http, address);
    transport->give(request);
    EXPECT_TRUE(transport->output_ended);
    return without_dates(transport->output);
  }

  ManualServer server_;
  const std::shared_ptr<ManualPool> stuck_pool_ = std::make_shared<ManualPool>(server_.now);
  int fills_ = 0;
};

class DeferredTest : public ConnectionTest {
 protected:
  DeferredTest() {
    const auto keeping = [this](bool only_reads) {
      return Route{.defer = [this, only_reads](const VerbCall& call) {
        const auto keep = [this, argument = call.argument](const Responder& responder) {
          if (argument == "huge") throw std::bad_alloc();
          asked_ += argument;
          responders_.push_back(responder);
        };
        return Deferred{keep, call.argument.size(), only_reads};
      }};
    };
    server_.settings.commands.push_back({"WAIT", "", keeping(false)});
    server_.settings.commands.push_back({"READ", "", keeping(true)});
    server_.reload();
  }

  void answer(std::size_t index, const Reply& reply) {
    responders_.at(index).finish(reply);
    server_.deliver_results();
  }

  std::string asked_;
  std::vector<Responder> responders_;
};

TEST_F(DeferredTest, RepliesKeepTheirOrderAndOnlyTheFirstAnswerCounts) {
  const auto transport = client("WAIT a\nECHO b\nWAIT c\n");
  server_.run_pool();
  EXPECT_EQ(asked_, "ac");
  responders_.at(1).fail({ErrorCode::busy, "no room"});
  server_.deliver_results();
  EXPECT_EQ(transport->output, "");
  answer(0, Reply::ok("first"));
  answer(0, Reply::ok("second"));
  EXPECT_EQ(transport->output, "OK first\nOK b\nERR busy no room\n");
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(DeferredTest, ReadsStartInTurnAndHoldNothingElseUp) {
  const auto transport = client("READ a\nREAD b\nWAIT c\n");
  EXPECT_EQ(asked_, "ca");
  answer(1, Reply::ok("a"));
  EXPECT_EQ(asked_, "cab");
  EXPECT_EQ(transport->output, "OK a\n");
}

TEST_F(DeferredTest, AClosedConnectionWaitsOnlyForAnswersOnTheirWay) {
  client("WAIT a\nWAIT b\nREAD c\n");
  responders_.at(0).finish(Reply::ok());
  server_.connections.abort_all();
  EXPECT_TRUE(responders_.at(1).gone().stop_requested());
  EXPECT_FALSE(server_.connections.is_empty());
  server_.deliver_results();
  EXPECT_TRUE(server_.connections.is_empty());
  responders_.at(1).finish(Reply::ok());
  EXPECT_FALSE(server_.has_results());
}

TEST_F(DeferredTest, AReplyIsCountedBetweenItsParts) {
  const auto transport = client("WAIT a\n");
  responders_.at(0).write(
      "OK ", [](const Responder&) {}, 5000);
  server_.run_pool();
  EXPECT_EQ(transport->output, "OK ");
  EXPECT_EQ(server_.budget.reply_bytes(), 5000U);
  responders_.at(0).finish("a\n");
  server_.run_pool();
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(DeferredTest, AReplyThatWaitsForItsTurnHoldsLaterRequestsBack) {
  const auto transport = client("WAIT a\nWAIT b\nWAIT c\n");
  responders_.at(1).write(
      "OK ", [](const Responder& rest) { rest.finish("b\n"); }, flow::kReplyAllowance);
  server_.deliver_results();
  EXPECT_GE(server_.budget.reply_bytes(), flow::kReplyAllowance);
  EXPECT_TRUE(responders_.at(0).may_start());
  ASSERT_FALSE(responders_.at(2).may_start());
  responders_.at(2).postpone([](const Responder& resumed) { resumed.finish(Reply::ok("c")); });
  server_.run_pool();
  EXPECT_EQ(transport->output, "");
  answer(0, Reply::ok("a"));
  server_.run_pool();
  EXPECT_EQ(transport->output, "OK a\nOK b\nOK c\n");
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(DeferredTest, AFailureAmidAReplyClosesTheConnection) {
  const auto transport = client("WAIT a\nPING\n");
  responders_.at(0).write("DATA 9\nsome", [](const Responder& rest) {
    rest.fail({ErrorCode::failed, "lost"});
  });
  server_.run_pool();
  EXPECT_EQ(transport->output, "DATA 9\nsome");
  EXPECT_TRUE(transport->is_closed());
}

TEST_F(DeferredTest, WantOfMemoryFailsOneRequest) {
  const auto transport = client("READ huge\nPING\n");
  server_.run_pool();
  EXPECT_EQ(transport->output, "ERR failed the server is out of memory\nOK PONG\n");
}

TEST_F(DeferredTest, TheirRecordsCountWhileRequestsAreTakenIn) {
  server_.settings.limits.max_buffered_bytes = 4 << 20;
  server_.reload();
  for (int i = 0; i < 100; ++i) client(repeated("WAIT\n", 200));
  EXPECT_LT(server_.budget.bytes(), 4U << 20);
  EXPECT_LT(responders_.size(), 4096U);
}

class LoggedTest : public DeferredTest {
 protected:
  LoggedTest() {
    log::set_level(log::Level::info);
    log::set_writer([this](log::Level, std::string_view line) { lines_.emplace_back(line); });
  }
  ~LoggedTest() override { log::set_writer({}); }

  std::vector<std::string> lines_;
};

TEST_F(LoggedTest, EachRequestGetsOneLineWithItsOutcomeAndWithoutItsArgument) {
  server_.logs_requests = true;
  client("ECHO private\nECHO private\nprivate\nPING\nDATA private\nWAIT private\nWAIT private\n");
  server_.run_pool();
  answer(0, Reply::failed("private"));
  server_.connections.abort_all();
  const auto line = [](const std::string& what, const std::string& outcome) {
    return testing::AllOf(StartsWith("request " + what + " from "),
                          HasSubstr("no key: " + outcome + " after "),
                          testing::Not(HasSubstr("private")));
  };
  EXPECT_THAT(lines_, ElementsAre(line("ECHO", "ok"), line("ECHO", "ok"),
                                  line("an unknown verb", "unknown_command"), line("PING", "ok"),
                                  line("a request that was not read", "bad_request"),
                                  line("WAIT", "failed"), line("WAIT", "unanswered")));
}

TEST_F(LoggedTest, AFloodOfRefusalsIsBoundedAndHidesNoOtherKey) {
  const std::string unique = new_secret();
  server_.settings.keys = {{"loud" + unique, sha256("loud")}, {"quiet" + unique, sha256("quiet")}};
  server_.reload();
  client("AUTH loud\n" + repeated("ECHO\n", 2000));
  for (int i = 0; i < 2; ++i) client("AUTH quiet\nECHO\n");
  EXPECT_LT(lines_.size(), 200U);
  EXPECT_THAT(lines_, testing::Contains(StartsWith("key quiet")).Times(1));
  EXPECT_THAT(lines_, testing::Contains(StartsWith("refused key quiet")).Times(2));
}

TEST_F(ConnectionTest, ARemovedTokenShutsItsConnectionsOutForGood) {
  server_.settings.token = "old";
  server_.settings.keys = {{"one", sha256("one")}};
  server_.reload();
  const auto holder = client("AUTH old\n");
  server_.settings.token.reset();
  server_.reload();
  server_.settings.token = "new";
  server_.reload();
  holder->give("STATS\n");
  EXPECT_THAT(holder->output, StartsWith("OK\nERR unauthorized"));
}

TEST_F(ConnectionTest, AKeyIsRefusedFromTheDayAfterItExpiresAlsoOnAnOpenConnection) {
  const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  server_.settings.keys = {{"one", sha256("one"), {}, {"*"}, false, today + std::chrono::days(1)}};
  server_.reload();
  const auto holder = client("AUTH one\nSTATS\n");
  server_.pass(1s);
  server_.settings.keys.front().expires = today - std::chrono::days(1);
  server_.reload();
  holder->give("STATS\n");
  EXPECT_THAT(holder->output, StartsWith("OK\nOK {}\nERR unauthorized"));
  EXPECT_EQ(client("AUTH one\n")->output, "ERR unauthorized this key has expired\n");
}

TEST_F(ConnectionTest, AClientIsNotIdleWhileItTakesWhatTheSystemHasBuffered) {
  server_.settings.limits.idle_timeout = 1s;
  server_.reload();
  const auto slow = client({});
  slow->window = 0;
  slow->give("PING\n");
  for (slow->undelivered = 10; slow->undelivered > 1; --slow->undelivered) {
    server_.pass(1s);
    ASSERT_FALSE(slow->is_closed());
  }
  server_.pass(2s);
  EXPECT_TRUE(slow->is_closed());
}

TEST_F(ConnectionTest, AnEchoBehindAFullQueueCostsNothingWhileItWaits) {
  server_.pool->capacity = 1;
  server_.settings.limits.idle_timeout = 1s;
  server_.reload();
  client("ECHO fills the queue\n");
  const auto echo = client("x", Protocol::echo);
  server_.pass(2s);
  EXPECT_EQ(server_.connections.next_alarm(), core::Instant::max());
  server_.run_pool();
  EXPECT_EQ(echo->output, "x");
  EXPECT_EQ(server_.pool->stats().count(core::Outcome::withdrawn), 0U);
}

TEST_F(ConnectionTest, ATurnEndsAfterOneSlowAnswerAndTheNextCarriesOn) {
  const auto greedy = client(repeated("STATS\n", 100));
  EXPECT_EQ(server_.reports, 1);
  EXPECT_EQ(client("PING\n")->output, "OK PONG\n");
  server_.connections.ring_alarms();
  EXPECT_EQ(server_.reports, 2);
  server_.pass(1s);
  EXPECT_EQ(greedy->output, repeated("OK {}\n", 100));
}

TEST_F(ConnectionTest, RepliesBehindASlowRequestStopShortOfTheBudget) {
  server_.settings.limits.max_buffered_bytes = 8 << 20;
  server_.reload();
  std::vector<std::shared_ptr<FakeTransport>> clients(50);
  for (auto& one : clients) one = client("STUCK 1\nFILL 500000\nFILL 500000\n");
  server_.run_pool();
  EXPECT_LT(server_.budget.bytes(), 8U << 20);

  while (!stuck_pool_->is_idle()) stuck_pool_->step(0);
  server_.run_pool();
  for (const auto& one : clients) EXPECT_EQ(one->output.size(), 5 + 2 * 500'004U);
  EXPECT_EQ(fills_, 150);
}

TEST_F(ConnectionTest, BookkeepingIsCountedForRequestsThatHaveNoBytes) {
  client(repeated("ECHO\nSTUCK\n", 100));
  EXPECT_GT(server_.budget.bytes(), 200 * sizeof(RequestPacket));
}

TEST_F(ConnectionTest, WorkersDoNotRunFarAheadOfABusyIoThread) {
  std::vector<std::shared_ptr<FakeTransport>> clients(50);
  for (auto& one : clients) one = client("FILL 1000000\n");
  while (!server_.pool->is_idle()) server_.pool->step(0);
  EXPECT_LT(fills_, 10);

  server_.run_pool();
  for (const auto& one : clients) EXPECT_EQ(one->output.size(), 1'000'004U);
  EXPECT_EQ(fills_, 50);
}

TEST_F(ConnectionTest, RequestsHeldOutsideAPoolCountAsWithdrawnWhenTheirClientLeaves) {
  const auto deaf = client({});
  deaf->window = 0;
  deaf->give(repeated("FILL 2000000\n", 20));
  server_.run_pool();
  deaf->reset();
  const core::PoolStats stats = server_.pool->stats();
  EXPECT_LE(fills_, 2 * static_cast<int>(ManualPool::kWorkers));
  EXPECT_EQ(stats.completed() + stats.count(core::Outcome::withdrawn), 20U);
}

TEST_F(ConnectionTest, AtAStopAnIdleClientGoesAtOnceAndOneThatSendsAheadGetsTimeToRead) {
  const auto idle = client("PING\n"), ahead = client("PING\nPING\n");
  server_.connections.begin_stop();
  server_.pass(300ms);
  EXPECT_TRUE(idle->is_closed());
  EXPECT_TRUE(ahead->output_ended);
  for (int i = 0; i < 30; ++i) {
    server_.pass(4s);
    ASSERT_FALSE(ahead->is_closed());
    ahead->give("PING\n");
  }
  server_.pass(5s);
  EXPECT_TRUE(server_.connections.is_empty());
}

TEST_F(ConnectionTest, ItIsNotClosedWhileItsRepliesAreStillOnTheirWay) {
  const auto slow = client("PING\n");
  slow->delivering = true;
  server_.connections.begin_stop();
  server_.pass(10min);
  EXPECT_FALSE(slow->is_closed());
  slow->delivering = false;
  server_.pass(1s);
  EXPECT_TRUE(slow->is_closed());
}

TEST_F(ConnectionTest, AResetIsFoundWhileNothingIsRead) {
  const auto waiting = client("STUCK 1\n");
  waiting->give({});
  waiting->reset();
  server_.pass(250ms);
  EXPECT_TRUE(waiting->is_closed());
  EXPECT_EQ(stuck_pool_->stats().count(core::Outcome::withdrawn), 1U);
}

TEST_F(ConnectionTest, AJobIsFoundByItsLongestNameAndGetsItsParams) {
  const auto job = [](const std::string& name) {
    const auto show = [name](const VerbCall& call) {
      const Reply reply = Reply::ok(name + '|' + call.params + '|' + call.argument);
      return Deferred{[reply](const Responder& responder) { responder.finish(reply); }};
    };
    return Target{name, {.defer = show}, "about " + name};
  };
  server_.settings.commands.push_back({"RUN", "", {}, {job("a"), job("a?b")}});
  server_.reload();
  const auto caller = client("RUN a?x=1 in\nRUN A?B\nRUN a?b?y\nRUN z?x\nHELP A\n");
  server_.run_pool();
  EXPECT_EQ(caller->output,
            "OK a|x=1|in\nOK a?b||\nOK a?b|y|\n"
            "ERR bad_request no job is named \"z\"; HELP lists them\nOK about a\n");
}

TEST_F(ConnectionTest, HttpSendsTheBodyForGetButNotForHead) {
  const std::string head = response_to("HEAD /page HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_THAT(head, StartsWith("HTTP/1.1 200 "));
  EXPECT_EQ(response_to("GET /page HTTP/1.1\r\nHost: localhost\r\n\r\n"), head + "/page\n");
}

TEST_F(ConnectionTest, HttpRefusesAForeignHostOnlyOnLoopback) {
  constexpr std::string_view kRequest = "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n";
  EXPECT_THAT(response_to(kRequest), StartsWith("HTTP/1.1 403 "));
  EXPECT_THAT(response_to(kRequest, "*"), StartsWith("HTTP/1.1 200 "));
}

TEST_F(ConnectionTest, HttpAnswersAnUnfinishedRequestWhenItsTimeIsUpButNotSilence) {
  const auto slow = client("GET / HT", Protocol::http), silent = client({}, Protocol::http);
  server_.pass(4s);
  slow->give("T");
  server_.pass(1s);
  EXPECT_THAT(slow->output, StartsWith("HTTP/1.1 408 "));
  EXPECT_EQ(silent->output, "");
  EXPECT_TRUE(silent->output_ended);
}

TEST_F(ConnectionTest, HttpLetsGoOfAClientThatDoesNotReadItsResponse) {
  const auto deaf = client({}, Protocol::http);
  deaf->window = 0;
  deaf->give("GET / HTTP/1.0\r\n\r\n");
  server_.pass(5s);
  EXPECT_TRUE(server_.connections.is_empty());
}

TEST_F(ConnectionTest, HttpMakesRoomByClosingTheOldest) {
  const auto oldest = client({}, Protocol::http);
  const auto second = client("GET /second HTTP/1.0\r\n", Protocol::http);
  for (int i = 0; i < 126; ++i) client({}, Protocol::http);
  EXPECT_THAT(response_to("GET /new HTTP/1.0\r\n\r\n"), EndsWith("/new\n"));
  EXPECT_TRUE(oldest->is_closed());
  second->give("\r\n");
  EXPECT_THAT(second->output, EndsWith("/second\n"));
}

}  // namespace
}  // namespace tidepool::net
