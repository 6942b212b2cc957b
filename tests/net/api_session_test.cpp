#include <gmock/gmock.h>

#include "core/format.h"
#include "net/http/exchange.h"
#include "net/secret.h"
#include "tests/net/manual_server.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string post(std::string_view body, std::string_view headers = "") {
  return fmt::format("POST /ECHO HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}",
                     headers, body.size(), body);
}

constexpr std::string_view kStream = "GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n";

class ApiSessionTest : public testing::Test {
 protected:
  ApiSessionTest() {
    server_.settings.api = [this](Exchange& exchange) {
      if (!exchange.sign_in()) return;
      if (exchange.request().path == "/stream") {
        return exchange.stream([this](const auto& waiting) { asked_.push_back(waiting); });
      }
      const auto routing = exchange.router().route("ECHO", exchange.request().body);
      if (const auto* refusal = std::get_if<Refusal>(&routing)) return exchange.refuse(*refusal);
      exchange.run(std::get<Routed>(routing));
    };
    server_.reload();
  }

  ~ApiSessionTest() override { server_.connections.abort_all(); }

  std::shared_ptr<FakeTransport> client(std::string_view input) {
    auto transport = server_.connect(Protocol::api);
    transport->give(input);
    return transport;
  }

  std::string response_to(std::string_view input) {
    const auto transport = client(input);
    server_.run_pool();
    return transport->output;
  }

  void add_key() {
    server_.settings.keys.push_back({"one", sha256("right"), {}, {"ECHO"}});
    server_.reload();
  }

  ManualServer server_;
  std::vector<std::shared_ptr<WaitingRequest>> asked_;
};

TEST_F(ApiSessionTest, AHeadThatDripsGets408AfterFiveSeconds) {
  const auto transport = client("POST /ECHO HTTP/1.1\r\nX: ");
  for (int second = 0; second < 5; ++second) {
    ASSERT_EQ(transport->output, "");
    transport->give("x");
    server_.pass(1s);
  }
  EXPECT_THAT(transport->output, StartsWith("HTTP/1.1 408 "));
  EXPECT_TRUE(transport->output_ended);
}

TEST_F(ApiSessionTest, ABodyMayTakeLongIfItKeepsComing) {
  const std::string request = post(std::string(60'000, 'x'));
  const auto steady = client(request.substr(0, 1000)), dripping = client(request.substr(0, 1000));
  for (std::size_t sent = 1000; sent < request.size(); sent += 2000) {
    server_.pass(1s);
    steady->give(request.substr(sent, 2000));
    if (dripping->output.empty()) dripping->give("x");
  }
  server_.run_pool();
  EXPECT_THAT(steady->output, StartsWith("HTTP/1.1 200 "));
  EXPECT_THAT(dripping->output, StartsWith("HTTP/1.1 408 "));
}

TEST_F(ApiSessionTest, TimeInWhichTheServerDoesNotReadIsNotTheClientsFault) {
  const std::string second = post("second");
  const auto transport = client(post("first") + second.substr(0, 20));
  transport->window = 0;
  server_.run_pool();
  transport->give(second.substr(20, 1));
  server_.pass(60s);
  transport->widen(1 << 20);
  transport->give(second.substr(21));
  server_.run_pool();
  EXPECT_THAT(transport->output, EndsWith("second"));
}

TEST_F(ApiSessionTest, AnIdleConnectionNeedsNoWakeUpAndHoldsNothing) {
  const auto transport = client(post("x") + "\r\n");
  server_.run_pool();
  server_.pass(1h);
  EXPECT_THAT(transport->output, EndsWith("\r\n\r\nx"));
  EXPECT_EQ(server_.connections.next_alarm(), core::Instant::max());
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(ApiSessionTest, AClientThatHalfClosesIsProbedWithTheStartOfItsResponse) {
  const std::string expected = response_to(post("a") + post("b"));
  const auto transport = client(post("a") + post("b"));
  transport->give("");
  server_.pass(1s);
  EXPECT_EQ(transport->output, "HTTP/1.1 ");
  server_.run_pool();
  EXPECT_EQ(transport->output, expected);
}

TEST_F(ApiSessionTest, AStreamIsAskedForMoreOnlyWhenItsLastPartHasGone) {
  const auto transport = client(kStream);
  transport->window = 0;
  asked_.at(0)->reply_in_part("first ");
  server_.deliver_results();
  EXPECT_EQ(asked_.size(), 1U);
  transport->widen(1 << 20);
  asked_.at(1)->reply("last");
  server_.deliver_results();
  EXPECT_EQ(transport->output, "first last");
  EXPECT_TRUE(transport->output_ended);
}

TEST_F(ApiSessionTest, ARefusalByThePoolIs503WithRetryAfter) {
  server_.pool->shut_down();
  const std::string response = response_to(post("x"));
  EXPECT_THAT(response, StartsWith("HTTP/1.1 503 "));
  EXPECT_THAT(response, HasSubstr("\r\nRetry-After: 1\r\n"));
  EXPECT_THAT(response, HasSubstr(R"("code":"unavailable")"));
}

TEST_F(ApiSessionTest, EachRequestBringsItsOwnKey) {
  add_key();
  const std::string output = response_to(post("a", "Authorization: Bearer right\r\n") + post("b"));
  EXPECT_THAT(output, StartsWith("HTTP/1.1 200 "));
  EXPECT_THAT(output, HasSubstr("aHTTP/1.1 401 "));
}

TEST_F(ApiSessionTest, WrongGuessesAddUpAcrossConnections) {
  add_key();
  const std::string wrong = post("x", "Authorization: Bearer wrong\r\n");
  const auto first = client(wrong), second = client(wrong);
  server_.pass(Guesses::kCost);
  EXPECT_THAT(first->output, StartsWith("HTTP/1.1 401 "));
  EXPECT_EQ(second->output, "");
  server_.pass(Guesses::kCost);
  EXPECT_THAT(second->output, StartsWith("HTTP/1.1 401 "));
}

TEST_F(ApiSessionTest, AFloodOfGuessesBarsItsAddressButNotAConnectionThatWasRight) {
  add_key();
  const std::string right = post("let in", "Authorization: Bearer right\r\n");
  const auto known = client(right);
  for (int i = 0; i < 100; ++i) client(post("x", "Authorization: Bearer wrong\r\n"));
  const auto newcomer = client(right);
  known->give(right);
  server_.run_pool();
  server_.pass(3s);
  EXPECT_THAT(known->output, Not(HasSubstr("401")));
  EXPECT_THAT(newcomer->output, HasSubstr("too many wrong guesses"));
  EXPECT_THAT(response_to(right), EndsWith("let in"));
}

TEST(Guesses, CountsAnIpv6NetworkAsOneAndOtherAddressesApart) {
  const auto address = [](const char* text) {
    return IpAddress::parse(text).value_or(IpAddress{});
  };
  Guesses guesses;
  const core::Instant now = core::Instant() + 1h;
  for (const char* guesser : {"192.0.2.1", "2001:db8::1"}) {
    while (!guesses.is_barred(address(guesser), now)) guesses.count_wrong(address(guesser), now);
    EXPECT_FALSE(guesses.is_barred(address(guesser), now + Guesses::kCost));
  }
  EXPECT_TRUE(guesses.is_barred(address("2001:db8::ffff"), now));
  EXPECT_FALSE(guesses.is_barred(address("2001:db8:0:1::1"), now));
  EXPECT_FALSE(guesses.is_barred(address("192.0.2.2"), now));
}

}  // namespace
}  // namespace tidepool::net
