#include <gmock/gmock.h>

#include "core/text.h"
#include "tests/net/manual_server.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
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
    return transport->output;
  }

  ManualServer server_;
  const std::shared_ptr<ManualPool> stuck_pool_ = std::make_shared<ManualPool>(server_.now);
  int fills_ = 0;
};

class WaitingTest : public ConnectionTest {
 protected:
  WaitingTest() {
    const WaitingHandler keep = [this](const Request& request, const Answer& answer) {
      asked_ += request.argument;
      answers_.push_back(answer);
    };
    server_.settings.commands.push_back({"WAIT", "", {.waiting_handler = keep}});
    server_.settings.commands.push_back(
        {"READ", "", {.waiting_handler = keep, .starts_when_due = true}});
    server_.reload();
  }

  void answer(std::size_t index, const Answer::Content& content) {
    answers_.at(index).give(content);
    server_.deliver_results();
  }

  std::string asked_;
  std::vector<Answer> answers_;
};

TEST_F(WaitingTest, RepliesKeepTheirOrderAndOnlyTheFirstAnswerCounts) {
  const auto transport = client("WAIT a\nECHO b\nWAIT c\n");
  server_.run_pool();
  EXPECT_EQ(asked_, "ac");
  answer(1, Refusal{"busy", "no room"});
  EXPECT_EQ(transport->output, "");
  answer(0, Reply::ok("first"));
  answer(0, Reply::ok("second"));
  EXPECT_EQ(transport->output, "OK first\nOK b\nERR busy no room\n");
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(WaitingTest, ReadsStartInTurnAndHoldNothingElseUp) {
  const auto transport = client("READ a\nREAD b\nWAIT c\n");
  EXPECT_EQ(asked_, "ca");
  answer(1, Reply::ok("a"));
  EXPECT_EQ(asked_, "cab");
  EXPECT_EQ(transport->output, "OK a\n");
}

TEST_F(WaitingTest, AClosedConnectionWaitsOnlyForAnswersOnTheirWay) {
  client("WAIT a\nWAIT b\nREAD c\n");
  answers_.at(0).give(Reply::ok());
  server_.connections.abort_all();
  EXPECT_TRUE(answers_.at(1).stop_token().stop_requested());
  EXPECT_FALSE(server_.connections.is_empty());
  server_.deliver_results();
  EXPECT_TRUE(server_.connections.is_empty());
  answers_.at(1).give(Reply::ok());
  EXPECT_FALSE(server_.has_results());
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

TEST_F(ConnectionTest, TicketsCountWhileRequestsAreTakenIn) {
  struct Unused final : Ticket {
    Reply run(const Request& /*request*/) override { return {}; }
    void refused(std::string_view /*why*/) override {}
  };
  Route& route = server_.settings.commands.back().route;
  route.ticket_office = [](const Ticket::Holder&) { return std::make_unique<Unused>(); };
  server_.settings.commands.push_back({"RUN", "", {}, {Target{"job", route}}});
  server_.settings.limits.max_buffered_bytes = 4 << 20;
  server_.reload();
  for (int i = 0; i < 100; ++i) client(repeated("RUN job\n", 200));
  EXPECT_LT(server_.budget.bytes(), 4U << 20);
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

TEST_F(ConnectionTest, AJobsParamsAreCheckedBeforeItIsQueuedAndReachItsHandler) {
  const auto job = [this](const std::string& name) {
    const Handler show = [name](const Request& request) {
      return Reply::ok(name + '|' + std::string(request.params) + '|' +
                       std::string(request.argument));
    };
    return Target{name, {show, server_.pool}, "about " + name, [](std::string_view query) {
                    return query == "bad" ? std::optional<std::string>("no good") : std::nullopt;
                  }};
  };
  server_.settings.commands.push_back({"RUN", "", {}, {job("a"), job("a?b")}});
  server_.reload();
  const auto caller = client("RUN a?x=1 in\nRUN a?bad\nRUN A?B\nRUN a?b?y\nRUN z?x\nHELP A\n");
  EXPECT_EQ(server_.pool->queued(), 3U);
  server_.run_pool();
  EXPECT_EQ(caller->output,
            "OK a|x=1|in\nERR bad_request no good\nOK a?b||\nOK a?b|y|\n"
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
