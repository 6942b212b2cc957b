#include <gmock/gmock.h>

#include "net/http/response.h"
#include "net/http/site.h"
#include "net/secret.h"
#include "tests/net/http_reading.h"

namespace tidepool::net {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::vector<std::string> read(std::string_view stream, std::size_t piece = 1 << 20) {
  return read_http(
      stream, [piece] { return piece; }, [](const auto&...) {});
}

std::string head_of_size(std::size_t size) {
  const std::string start = "GET / HTTP/1.1\r\nPadding: ";
  return start + std::string(size - start.size() - 4, 'x') + "\r\n\r\n";
}

TEST(HttpRequestReader, ReadsTheSameRequestsFromPiecesOfAnySize) {
  const std::string_view stream =
      "HEAD /stats?pretty=1 HTTP/1.1\r\nEmpty:\r\nhOsT:  localhost:7009 \r\nAccept: */*\r\n\r\n"
      "POST /a HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 3\r\n\r\none\r\n"
      "POST http://h/b?c HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n"
      "1;x=y\r\nt\r\n2\r\nwo\r\n0\r\nHost: trailer\r\n\r\n"
      "GET /healthz HTTP/1.0\r\n\r\n";
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    ASSERT_THAT(
        read(stream, piece),
        ElementsAre("HEAD /stats ?pretty=1 at localhost:7009: ", "POST /a ? at no host: one",
                    "POST /b ?c at no host: two", "GET /healthz ? at no host: "));
  }
}

TEST(HttpRequestReader, RejectsWhatIsNotOneClearRequest) {
  EXPECT_THAT(read("PING\n"), ElementsAre("invalid"));
  EXPECT_THAT(read("\x16\x03\x01"), ElementsAre("invalid"));
  for (const char* headers :
       {"Host: a\r\nHost: b", "Content-Length: 5\r\nContent-Length: 6", "Content-Length: +5",
        "Content-Length: 5, 5", "Content-Length : 5",
        "Content-Length: 5\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 5", "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: identity", "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "X: y\rTransfer-Encoding: chunked", "X: y\nTransfer-Encoding: chunked",
        "X: y\r\n Transfer-Encoding: chunked", "X y: z", ": z"}) {
    EXPECT_THAT(read(fmt::format("POST / HTTP/1.1\r\n{}\r\n\r\n0\r\n\r\n", headers)),
                ElementsAre("invalid"))
        << headers;
  }
}

TEST(HttpRequestReader, TakesAHeadUpToTheLimitAndNoMore) {
  const std::string longest = head_of_size(HttpRequestReader::kMaxHeadBytes);
  EXPECT_THAT(read(longest + longest), ElementsAre(StartsWith("GET"), StartsWith("GET")));
  EXPECT_THAT(read(head_of_size(HttpRequestReader::kMaxHeadBytes + 1)), ElementsAre("too large"));
}

TEST(HttpRequestReader, RejectsEveryChangeToALineEndOfTheFraming) {
  const std::string request =
      "POST / HTTP/1.1\r\nEmpty:\r\nX: y\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2;a=b\r\nhi\r\n1\r\n!\r\n0\r\nLast: z\r\n\r\n";
  ASSERT_THAT(read(request), ElementsAre(EndsWith("hi!")));
  for (std::size_t at = 0; (at = request.find("\r\n", at + 1)) != std::string::npos;) {
    for (const char* changed : {"\r", "\n", "\rX", "\r\r\n", "\n\r"}) {
      for (const std::size_t piece : {1, 1000}) {
        const std::string stream = std::string(request).replace(at, 2, changed) + request;
        EXPECT_THAT(read(stream, piece), ElementsAre("invalid")) << testing::PrintToString(stream);
      }
    }
  }
}

TEST(HttpRequestReader, RejectsChunksThatAreNotExact) {
  for (const char* chunks :
       {"2\r\nhiXX0", "0x2\r\nhi\r\n0", "+2\r\nhi\r\n0", " 2\r\nhi\r\n0", "2 x\r\nhi\r\n0", "\r\n0",
        "10000000000000002\r\nhi\r\n0", "0\r\nGET /a:b HTTP/1.1"}) {
    EXPECT_THAT(read(fmt::format("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{}\r\n\r\n",
                                 chunks)),
                ElementsAre("invalid"))
        << chunks;
  }
}

TEST(HttpRequestReader, TakesRawUtf8InATargetAndARequestTypedByHand) {
  EXPECT_THAT(read("GET /a?name=Zo\xC3\xAB HTTP/1.1\r\n\r\n"),
              ElementsAre(HasSubstr("?name=Zo\xC3\xAB ")));
  EXPECT_THAT(read("GET /healthz HTTP/1.0\n\n"), ElementsAre(StartsWith("GET /healthz")));
}

TEST(IsCrossSite, GoesByWhatTheBrowserSays) {
  const auto with = [](const char* name, const char* value) {
    return is_cross_site({.headers = {{"Host", "jobs.example:7011"}, {name, value}}});
  };
  EXPECT_FALSE(with("User-Agent", "curl"));
  EXPECT_FALSE(with("Sec-Fetch-Site", "none"));
  EXPECT_FALSE(with("Origin", "https://jobs.example:7011"));
  EXPECT_TRUE(with("Sec-Fetch-Site", "same-site"));
  EXPECT_TRUE(with("Origin", "null"));
  EXPECT_TRUE(with("Origin", "https://jobs.example"));
  EXPECT_TRUE(with("Referer", "http://other.example/jobs.example:7011"));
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

TEST(HttpEncoding, GivesTheStatusAndTheLengthOfTheBody) {
  const HttpResponse response = plain_response(503, "paused");
  const std::string head = HttpEncoding::keeping({.method = "HEAD"}).encode_content(response);
  EXPECT_THAT(head, StartsWith("HTTP/1.1 503 Service Unavailable\r\n"));
  EXPECT_THAT(head, HasSubstr("\r\nContent-Length: 7\r\n"));
  EXPECT_THAT(head, EndsWith("\r\n\r\n"));
  EXPECT_THAT(head, HasSubstr(" GMT\r\n"));
  EXPECT_THAT(HttpEncoding::keeping({.method = "GET"}).encode_content(response),
              EndsWith("\r\n\r\npaused\n"));
}

TEST(Problem, IsValidJsonWhateverTheDetail) {
  EXPECT_THAT(problem({ErrorCode::failed, "\"\xff\n"}).body, HasSubstr("\"\\\"\xEF\xBF\xBD\\n\"}"));
}

// The example in RFC 4231, section 4.3.
TEST(Secret, SignsAsTheStandardSays) {
  EXPECT_EQ(hmac_sha256("Jefe", "what do ya want for nothing?"),
            digest_from_hex("5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"));
}

}  // namespace
}  // namespace tidepool::net
