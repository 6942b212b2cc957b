#include "net/work/reply_parser.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace tidepool::net {
namespace {

using namespace std::string_literals;

// Checks on the way that no part of the reply is enough, and that only the reply is taken.
ParsedReply first_reply(const std::string& wire) {
  for (std::size_t size = 0; size < wire.size(); ++size) {
    std::string_view part(wire.data(), size);
    EXPECT_FALSE(take_reply(part));
    EXPECT_EQ(part.size(), size);
  }
  const std::string two = wire + "OK next\n";
  std::string_view input = two;
  ParsedReply reply = take_reply(input).value_or(ParsedReply{.content = "no reply"});
  EXPECT_EQ(input, "OK next\n");
  return reply;
}

TEST(ReplyParser, KeepsTheTextOfASuccessByteForByte) {
  EXPECT_TRUE(first_reply("OK\n").ok);
  EXPECT_EQ(first_reply("OK\n").content, "");
  EXPECT_EQ(first_reply("OK  two  words \r\n").content, " two  words \r");
  EXPECT_FALSE(first_reply("OK DATA 1\n").is_data);
}

TEST(ReplyParser, ReadsAnErrorWithEitherLineEnd) {
  EXPECT_FALSE(first_reply("ERR busy no room\n").ok);
  EXPECT_EQ(first_reply("ERR busy no room\n").content, "busy no room");
  EXPECT_EQ(first_reply("ERR busy no room\r\n").content, "busy no room");
}

TEST(ReplyParser, ReadsAnyBytesFromADataFrame) {
  const ParsedReply reply = first_reply("DATA 7\n\0\nOK x\n\n"s);
  EXPECT_TRUE(reply.ok && reply.is_data);
  EXPECT_EQ(reply.content, "\0\nOK x\n"s);
  EXPECT_EQ(first_reply("DATA 0\n\n").content, "");
}

TEST(ReplyParser, ThrowsOnAnythingElse) {
  for (std::string_view input : {"\n", "OKAY\n", "HTTP/1.1 400 Bad Request\r\n", "DATA -1\n",
                                 "DATA 99999999999999999999\n", "DATA 1\nxy\n"}) {
    EXPECT_THROW(take_reply(input), std::runtime_error) << input;
  }
}

}  // namespace
}  // namespace tidepool::net
