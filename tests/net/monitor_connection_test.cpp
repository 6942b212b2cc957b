#include "net/monitor_connection.h"

#include <gmock/gmock.h>

#include <asio/io_context.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

#include "net/http.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;
using testing::EndsWith;
using testing::StartsWith;

class FakeReporter final : public Reporter {
 public:
  std::string stats_json(const ServerStats&) override { return "{}"; }
  std::string agent_line(const ServerStats&) override { return "ready 50%"; }
  HttpResponse http_get(std::string_view path, const ServerStats&) override {
    return plain_response(200, path == "/large" ? std::string(32 << 20, 'x') : std::string(path));
  }
};

class MonitorConnectionTest : public testing::Test {
 protected:
  MonitorConnectionTest() { context_.patience = 1h; }

  tcp::socket connect() {
    tcp::socket client(io_);
    client.connect(acceptor_.local_endpoint());
    return client;
  }

  tcp::socket http_client(std::string_view sent) {
    tcp::socket client = connect();
    asio::write(client, asio::buffer(sent));
    serve_http(acceptor_.accept(), listener_, context_);
    return client;
  }

  template <typename Condition>
  void run_until(Condition condition) {
    io_.restart();
    while (!condition()) ASSERT_GT(io_.run_one_for(30s), 0U);
  }

  std::string read_to_end(tcp::socket& client) {
    std::string text;
    bool ended = false;
    asio::async_read(client, asio::dynamic_buffer(text),
                     [&](asio::error_code, std::size_t) { ended = true; });
    run_until([&] { return ended; });
    return text;
  }

  std::string response_to(std::string_view request) {
    tcp::socket client = http_client(request);
    return read_to_end(client);
  }

  FakeReporter reporter_;
  ServerStats stats_;
  MonitorContext context_{reporter_, stats_};
  ListenerOptions listener_{.protocol = Protocol::http};
  asio::io_context io_;
  tcp::acceptor acceptor_{io_, {asio::ip::address_v4::loopback(), 0}};
};

TEST_F(MonitorConnectionTest, SendsTheBodyForGetButNotForHead) {
  const std::string head = response_to("HEAD /page HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_THAT(head, StartsWith("HTTP/1.1 200 "));
  EXPECT_EQ(response_to("GET /page HTTP/1.1\r\nHost: localhost\r\n\r\n"), head + "/page\n");
}

TEST_F(MonitorConnectionTest, RefusesAForeignHostOnlyOnLoopback) {
  constexpr std::string_view kRequest = "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n";
  EXPECT_THAT(response_to(kRequest), StartsWith("HTTP/1.1 403 "));
  listener_.address = "*";
  EXPECT_THAT(response_to(kRequest), StartsWith("HTTP/1.1 200 "));
}

TEST_F(MonitorConnectionTest, AnswersAnUnfinishedRequestWhenItsTimeIsUp) {
  context_.patience = 200ms;
  EXPECT_THAT(response_to("GET / HT"), StartsWith("HTTP/1.1 408 "));
}

TEST_F(MonitorConnectionTest, ClosesASilentConnectionWithoutAWord) {
  context_.patience = 1ms;
  EXPECT_EQ(response_to(""), "");
}

TEST_F(MonitorConnectionTest, LetsGoOfAClientThatDoesNotReadItsAnswer) {
  context_.patience = 50ms;
  const tcp::socket client = http_client("GET /large HTTP/1.0\r\n\r\n");
  ASSERT_EQ(context_.open.size(), 1U);
  run_until([&] { return context_.open.empty(); });
}

TEST_F(MonitorConnectionTest, MakesRoomByClosingTheOldest) {
  context_.max_open = 2;
  tcp::socket oldest = http_client("");
  tcp::socket second = http_client("GET /second HTTP/1.0\r\n");
  EXPECT_THAT(response_to("GET /third HTTP/1.0\r\n\r\n"), EndsWith("/third\n"));
  EXPECT_EQ(read_to_end(oldest), "");
  asio::write(second, asio::buffer("\r\n", 2));
  EXPECT_THAT(read_to_end(second), EndsWith("/second\n"));
}

TEST_F(MonitorConnectionTest, TheAgentSpeaksFirstAndCloses) {
  tcp::socket client = connect();
  serve_agent(acceptor_.accept(), context_);
  EXPECT_EQ(read_to_end(client), "ready 50%\n");
}

}  // namespace
}  // namespace tidepool::net
