#include "net/http/http.h"

#include <gmock/gmock.h>

namespace tidepool::net {
namespace {

using Status = HttpRequestReader::Status;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

Status status_of(std::string_view bytes) { return HttpRequestReader().feed(bytes); }

std::string head_of_size(std::size_t size) {
  const std::string start = "GET / HTTP/1.1\r\nPadding: ";
  return start + std::string(size - start.size() - 4, 'x') + "\r\n\r\n";
}

TEST(HttpRequestReader, ReadsTheSameRequestFromPiecesOfAnySize) {
  const std::string_view head =
      "HEAD /stats?pretty=1 HTTP/1.1\r\nEmpty:\r\nhOsT:  localhost:7009 \r\nAccept: */*\r\n\r\n";
  for (std::size_t piece = 1; piece <= head.size(); ++piece) {
    HttpRequestReader reader;
    std::size_t fed = 0;
    for (; fed + piece < head.size(); fed += piece) {
      ASSERT_EQ(reader.feed(head.substr(fed, piece)), Status::incomplete);
    }
    ASSERT_EQ(reader.feed(head.substr(fed)), Status::complete);
    EXPECT_EQ(reader.request().method, "HEAD");
    EXPECT_EQ(reader.request().path, "/stats");
    EXPECT_EQ(reader.request().host, "localhost:7009");
  }
}

TEST(HttpRequestReader, TakesARequestWithoutAHost) {
  HttpRequestReader reader;
  ASSERT_EQ(reader.feed("GET /healthz HTTP/1.0\r\n\r\n"), Status::complete);
  EXPECT_EQ(reader.request().host, std::nullopt);
}

TEST(HttpRequestReader, IgnoresWhatFollowsTheHead) {
  HttpRequestReader reader;
  ASSERT_EQ(reader.feed("GET /first HTTP/1.1\r\n\r\nGET /second HTTP/1.1\r\n\r\n"),
            Status::complete);
  EXPECT_EQ(reader.request().path, "/first");
}

TEST(HttpRequestReader, RejectsWhatIsNotOneClearRequest) {
  EXPECT_EQ(status_of("PING\n"), Status::invalid);
  EXPECT_EQ(status_of("\x16\x03\x01"), Status::invalid);
  EXPECT_EQ(status_of("GET / HTTP/1.1\r\nHost: localhost\r\nHost: other\r\n\r\n"), Status::invalid);
}

TEST(HttpRequestReader, TakesAHeadUpToTheLimitAndNoMore) {
  EXPECT_EQ(status_of(head_of_size(HttpRequestReader::kMaxHeadBytes)), Status::complete);
  EXPECT_EQ(status_of(head_of_size(HttpRequestReader::kMaxHeadBytes + 1)), Status::too_large);
}

TEST(NamesLoopback, AcceptsLoopbackWithOrWithoutAPort) {
  for (const char* host : {"localhost", "LocalHost:7009", "127.0.0.1", "127.9.9.9:80", "[::1]",
                           "[::1]:7009", "localhost:"}) {
    EXPECT_TRUE(names_loopback(host)) << host;
  }
}

TEST(NamesLoopback, RefusesNamesThatOnlyResembleIt) {
  for (const char* host : {"", "7009", "example.com", "localhost.example.com", "192.0.2.1:7009",
                           "127.0.0.1.example.com:7009", "[::2]", "localhost:80@example.com"}) {
    EXPECT_FALSE(names_loopback(host)) << host;
  }
}

TEST(ResponseHead, GivesTheStatusAndTheLengthOfTheBody) {
  const std::string head = response_head(plain_response(503, "paused"));
  EXPECT_THAT(head, StartsWith("HTTP/1.1 503 Service Unavailable\r\n"));
  EXPECT_THAT(head, HasSubstr("\r\nContent-Length: 7\r\n"));
  EXPECT_THAT(head, EndsWith("\r\n\r\n"));
}

}  // namespace
}  // namespace tidepool::net
