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

struct Disk {
  std::string written;
  std::function<void()> resume;
};

// Backed up after every write.
class SlowSink final : public BodySink {
 public:
  explicit SlowSink(Disk& disk) : disk_(disk) {}

  std::optional<Error> write(std::string_view bytes) override {
    disk_.written += bytes;
    return std::nullopt;
  }
  void finish(Exchange& exchange) override { exchange.respond(plain_response(200, disk_.written)); }
  std::size_t held_bytes() const override { return 0; }
  bool is_backed_up() const override { return true; }
  void when_drained(const std::function<void()>& resume) override { disk_.resume = resume; }

 private:
  Disk& disk_;
};

class HttpSessionTest : public testing::Test {
 protected:
  HttpSessionTest() {
    using enum HttpRoute::OpenTo;
    const auto echo = [](Exchange& exchange, const std::string& body) {
      exchange.run(std::get<Routed>(exchange.router().route("ECHO", body)));
    };
    const auto show_parts = [](Exchange& exchange) {
      exchange.respond(plain_response(200, exchange.path_part(0) + '|' + exchange.path_part(1)));
    };
    server_.settings.api = {
        {"/ECHO", "POST", signed_in, "",
         [echo](Exchange& exchange) {
           exchange.read_body(exchange.usual_limit(), std::make_unique<WholeBody>(echo));
         }},
        {"/slow", "POST", signed_in, "",
         [this](Exchange& exchange) {
           exchange.read_body({10, "its own limit"}, std::make_unique<SlowSink>(disk_));
         }},
        {"/stream", "GET", signed_in, "",
         [this](Exchange& exchange) {
           exchange.stream({keep_, 0, true});
         }},
        {"/a/*/b/**", "GET, HEAD", anyone, "", show_parts},
        {"/a/*/b/**", "DELETE", signed_in, "", show_parts}};
    server_.reload();
  }

  ~HttpSessionTest() override { server_.connections.abort_all(); }

  std::shared_ptr<FakeTransport> client(std::string_view input) {
    auto transport = server_.connect(Protocol::api);
    transport->give(input);
    return transport;
  }

  std::string response_to(std::string_view input) {
    const auto transport = client(input);
    server_.run_pool();
    return without_dates(transport->output);
  }

  void add_key() {
    server_.settings.keys.push_back({"one", sha256("right"), {}, {"ECHO"}});
    server_.reload();
  }

  ManualServer server_;
  Disk disk_;
  std::vector<Responder> asked_;
  const Continuation keep_ = [this](const Responder& responder) { asked_.push_back(responder); };
};

TEST_F(HttpSessionTest, AHeadThatDripsGets408AfterFiveSeconds) {
  const auto transport = client("POST /ECHO HTTP/1.1\r\nX: ");
  for (int second = 0; second < 5; ++second) {
    ASSERT_EQ(transport->output, "");
    transport->give("x");
    server_.pass(1s);
  }
  EXPECT_THAT(transport->output, StartsWith("HTTP/1.1 408 "));
  EXPECT_TRUE(transport->output_ended);
}

TEST_F(HttpSessionTest, ABodyMayTakeLongIfItKeepsComing) {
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

TEST_F(HttpSessionTest, TimeInWhichTheServerDoesNotReadIsNotTheClientsFault) {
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

TEST_F(HttpSessionTest, AnIdleConnectionNeedsNoWakeUpAndHoldsNothing) {
  const auto transport = client(post("x") + "\r\n");
  server_.run_pool();
  server_.pass(1h);
  EXPECT_THAT(transport->output, EndsWith("\r\n\r\nx"));
  EXPECT_EQ(server_.connections.next_alarm(), core::Instant::max());
  EXPECT_EQ(server_.budget.bytes(), 0U);
}

TEST_F(HttpSessionTest, AClientThatHalfClosesIsProbedWithTheStartOfItsResponse) {
  const std::string expected = response_to(post("a") + post("b"));
  const auto transport = client(post("a") + post("b"));
  transport->give("");
  server_.pass(1s);
  EXPECT_EQ(transport->output, "HTTP/1.1 ");
  server_.run_pool();
  EXPECT_EQ(without_dates(transport->output), expected);
}

TEST_F(HttpSessionTest, AStreamIsAskedForMoreOnlyWhenItsLastPartHasGone) {
  const auto transport = client(kStream);
  transport->window = 0;
  asked_.at(0).write("first ", keep_);
  server_.deliver_results();
  EXPECT_EQ(asked_.size(), 1U);
  transport->widen(1 << 20);
  asked_.at(1).finish("last");
  server_.deliver_results();
  EXPECT_EQ(transport->output, "first last");
  EXPECT_TRUE(transport->output_ended);
}

TEST_F(HttpSessionTest, NothingIsReadWhileASinkIsBackedUpAndTheWaitIsNotTheClientsFault) {
  server_.settings.limits.idle_timeout = 1s;
  server_.reload();
  const auto transport =
      client("POST /slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 6\r\n\r\none");
  server_.pass(1min);
  EXPECT_FALSE(transport->is_reading());
  disk_.resume();
  server_.deliver_results();
  transport->give("two");
  EXPECT_THAT(transport->output, EndsWith("onetwo\n"));
}

TEST_F(HttpSessionTest, ABodyOverItsRoutesLimitIsRefusedAsSoonAsThatIsKnown) {
  for (const char* rest :
       {"Content-Length: 11\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\nb\r\n12345678901"}) {
    const std::string response =
        response_to(std::string("POST /slow HTTP/1.1\r\nHost: localhost\r\n") + rest);
    EXPECT_THAT(response, StartsWith("HTTP/1.1 413 "));
    EXPECT_THAT(response, HasSubstr("raise its own limit"));
  }
  EXPECT_EQ(disk_.written, "");
}

TEST_F(HttpSessionTest, AccessIsCheckedBeforeABodyIsAskedFor) {
  add_key();
  const std::string head =
      "POST /ECHO HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 5\r\n";
  const auto stranger = client(head + "\r\n");
  EXPECT_THAT(stranger->output, StartsWith("HTTP/1.1 401 "));
  EXPECT_TRUE(stranger->output_ended);
  EXPECT_EQ(response_to(head + "Authorization: Bearer right\r\n\r\n"),
            "HTTP/1.1 100 Continue\r\n\r\n");
}

TEST_F(HttpSessionTest, TheBodyOfARefusedRequestIsSkippedAndNeverTakenForARequest) {
  add_key();
  const std::string key = "Authorization: Bearer right\r\n";
  const std::string output = response_to(post(post("hidden", key)) + post("next", key));
  EXPECT_THAT(output, StartsWith("HTTP/1.1 401 "));
  EXPECT_THAT(output, Not(HasSubstr("hidden")));
  EXPECT_THAT(output, EndsWith("next"));
}

TEST_F(HttpSessionTest, TheTableDecidesByPathMethodAndWhoARouteIsOpenTo) {
  const auto ask = [this](std::string_view line, std::string_view header = "X: y") {
    return response_to(fmt::format("{} HTTP/1.0\r\n{}\r\n\r\n", line, header));
  };
  EXPECT_THAT(ask("GET /a/x%2Fy/b/c/d?e", "Sec-Fetch-Site: cross-site"), EndsWith("x/y|c/d\n"));
  EXPECT_THAT(ask("DELETE /a/x/b/c", "Sec-Fetch-Site: cross-site"), StartsWith("HTTP/1.1 403 "));
  EXPECT_THAT(ask("GET /a/x/b/c", "Host: example.com"), StartsWith("HTTP/1.1 403 "));
  EXPECT_THAT(ask("PUT /a/x/b/c"), HasSubstr("\r\nAllow: GET, HEAD, DELETE\r\n"));
  for (const char* line : {"GET /a/x/y/b/c", "GET /a//b/c", "GET /a/x/b/", "GET /a/%/b/c"}) {
    EXPECT_THAT(ask(line), StartsWith("HTTP/1.1 404 ")) << line;
  }
  add_key();
  EXPECT_THAT(ask("GET /a/x/b/c"), StartsWith("HTTP/1.1 200 "));
  EXPECT_THAT(ask("GET /nothing"), HasSubstr("WWW-Authenticate: Basic"));
  EXPECT_THAT(ask("GET /nothing", "X-Requested-With: page"),
              Not(HasSubstr("WWW-Authenticate: Basic")));
}

TEST_F(HttpSessionTest, ARefusalByThePoolIs503WithRetryAfter) {
  server_.pool->shut_down();
  const std::string response = response_to(post("x"));
  EXPECT_THAT(response, StartsWith("HTTP/1.1 503 "));
  EXPECT_THAT(response, HasSubstr("\r\nRetry-After: 1\r\n"));
  EXPECT_THAT(response, HasSubstr(R"("code":"unavailable")"));
}

TEST_F(HttpSessionTest, EachRequestBringsItsOwnKey) {
  add_key();
  const std::string output = response_to(post("a", "Authorization: Bearer right\r\n") + post("b"));
  EXPECT_THAT(output, StartsWith("HTTP/1.1 200 "));
  EXPECT_THAT(output, HasSubstr("aHTTP/1.1 401 "));
}

TEST_F(HttpSessionTest, WrongGuessesAddUpAcrossConnections) {
  add_key();
  const std::string wrong = post("x", "Authorization: Bearer wrong\r\n");
  const auto first = client(wrong), second = client(wrong);
  server_.pass(Guesses::kCost);
  EXPECT_THAT(first->output, StartsWith("HTTP/1.1 401 "));
  EXPECT_EQ(second->output, "");
  server_.pass(Guesses::kCost);
  EXPECT_THAT(second->output, StartsWith("HTTP/1.1 401 "));
}

TEST_F(HttpSessionTest, AFloodOfGuessesBarsItsAddressButNotAConnectionThatWasRight) {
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
