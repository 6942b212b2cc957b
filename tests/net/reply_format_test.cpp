#include "net/work/reply_format.h"

#include <gtest/gtest.h>

#include "net/work/reply_parser.h"

namespace tidepool::net {
namespace {

using namespace std::string_literals;

std::string wire(const Reply& reply, bool crlf = false) {
  return line_encoding(crlf).encode(reply);
}

TEST(ReplyFormat, TextStaysOnTheLineUnlessItHoldsALineFeed) {
  EXPECT_EQ(wire(Reply::ok()), "OK\n");
  EXPECT_EQ(wire(Reply::ok(" a\0\r\xFF"s)), "OK  a\0\r\xFF\n"s);
  EXPECT_EQ(wire(Reply::ok("a\nb")), "DATA 3\na\nb\n");
}

TEST(ReplyFormat, DataIsAlwaysAFrame) {
  EXPECT_EQ(wire(Reply::data("")), "DATA 0\n\n");
  EXPECT_EQ(wire(Reply::data("a")), "DATA 1\na\n");
}

TEST(ReplyFormat, CrLfEndsEachLineAndLeavesTheContentAlone) {
  EXPECT_EQ(wire(Reply::ok("a"), true), "OK a\r\n");
  EXPECT_EQ(wire(Reply::data("a\n"), true), "DATA 2\r\na\n\r\n");
  EXPECT_EQ(wire(Reply::failed("a"), true), "ERR failed a\r\n");
}

TEST(ReplyFormat, AnErrorHasACodeAndOneLineOfMessage) {
  EXPECT_EQ(wire(Reply::bad_request("why")), "ERR bad_request why\n");
  EXPECT_EQ(wire(Reply::interrupted("")), "ERR interrupted no reason given\n");
  EXPECT_EQ(wire(Reply::failed("a\r\nOK forged")), "ERR failed a\\r\\nOK forged\n");
}

TEST(ReplyFormat, AClientReadsBackEveryByteOfEachReplyInARow) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += wire(Reply::ok(std::string(2, char(byte))));
  std::string_view input = bytes;
  for (int byte = 0; byte < 256; ++byte) {
    ASSERT_EQ(take_reply(input).value_or(ParsedReply{}).content, std::string(2, char(byte)));
  }
  EXPECT_EQ(input, "");
}

}  // namespace
}  // namespace tidepool::net
