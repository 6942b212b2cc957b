#include "net/work/request_parser.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "core/text.h"
#include "tests/net/framing.h"

namespace tidepool::net {
namespace {

using namespace std::string_view_literals;

// As in "line(PING) data(ECHO a\n)crlf too_long".
std::string shown(const std::vector<KeptFrame>& frames) {
  constexpr std::array kKinds = {"line", "data", "too_long", "malformed"};
  std::string text;
  for (const KeptFrame& frame : frames) {
    text.append(text.empty() ? "" : " ").append(kKinds[static_cast<std::size_t>(frame.kind)]);
    if (frame.kind == Frame::Kind::line || frame.kind == Frame::Kind::data) {
      text += "(" + core::escape_controls(frame.text) + ")";
    }
    if (frame.crlf) text += "crlf";
  }
  return text;
}

// Checks on the way that a byte at a time gives the same.
std::string parsed(std::string_view stream, std::size_t limit = 100) {
  std::string whole = shown(frames_of(stream, limit));
  EXPECT_EQ(shown(cut_into_frames(stream, limit, [] { return 1; }).frames), whole);
  return whole;
}

TEST(RequestParser, ALineEndsAtLfCrLfCrNulOrTheEndOfInput) {
  EXPECT_EQ(parsed("A\nB\r\nC\r\0D\nE"sv), "line(A) line(B)crlf line(C)crlf line(D) line(E)");
  EXPECT_EQ(parsed("A\r"), "line(A)");
  EXPECT_EQ(parsed(""), "");
}

TEST(RequestParser, AnyOtherCrOrNulIsText) {
  EXPECT_EQ(parsed("A \0b\rc\r\r\n"sv), R"(line(A \x00b\rc\r)crlf)");
}

TEST(RequestParser, SkipsWhatComesBeforeTheVerbAndNothingAfterIt) {
  EXPECT_EQ(parsed("\n\r\n \t\n\xEF\xBB\xBF \tECHO  a \n"), "line(ECHO  a )");
}

TEST(RequestParser, DataCarriesAnyBytes) {
  EXPECT_EQ(parsed("DATA 11\nECHO \n\r\0\r\n \nPING\n"sv),
            R"(data(ECHO \n\r\x00\r\n ) line(PING))");
  EXPECT_EQ(parsed("data  4 \r\nPING\r\n"), "data(PING)crlf");
  EXPECT_EQ(parsed("DATA 2\nA\r\n"), R"(data(A\r))");
  EXPECT_EQ(parsed("DATA 0\n\n"), "data()");
  EXPECT_EQ(parsed("DATABASE 1\n"), "line(DATABASE 1)");
}

TEST(RequestParser, TheEndOfInputMayReplaceTheLineEndAfterDataButNoneOfItsBytes) {
  EXPECT_EQ(parsed("DATA 4\nPING"), "data(PING)");
  EXPECT_EQ(parsed("DATA 4\nPIN"), "malformed");
  EXPECT_EQ(parsed("DATA 4"), "malformed");
}

TEST(RequestParser, ABadFrameIsOneErrorAndTheNextLineIsARequest) {
  for (const std::string bad :
       {"DATA", "DATA x", "DATA -1", "DATA 1 2", "DATA 18446744073709551616", "DATA 2\nabc"}) {
    EXPECT_EQ(parsed(bad + "\nPING\n"), "malformed line(PING)") << bad;
  }
  EXPECT_EQ(parsed("DATA 1\n" + std::string(500, 'x') + "\nPING\n"), "malformed line(PING)");
}

TEST(RequestParser, TheLimitIsExactAndLeavesOutTheLineEnd) {
  EXPECT_EQ(parsed("12345678\n12345678\r\n", 8), "line(12345678) line(12345678)crlf");
  EXPECT_EQ(parsed("123456789\nA\n", 8), "too_long line(A)");
  EXPECT_EQ(parsed("12345678\rx\nA\n", 8), "too_long line(A)");
  EXPECT_EQ(parsed("DATA 8\n12345678\n", 8), "data(12345678)");
  EXPECT_EQ(parsed("DATA 9\nQUIT\nQUIT\nA\n", 8), "too_long line(A)");
}

TEST(RequestParser, TooLongComesAsTheLimitIsCrossedAndHoldsNoMemory) {
  for (const auto start : {"123456789"sv, "DATA 99\n"sv}) {
    RequestParser parser;
    std::string_view input = start;
    EXPECT_EQ(parser.next(input, 8).value_or(Frame{}).kind, Frame::Kind::too_long);
    input = "and much more of it";
    EXPECT_FALSE(parser.next(input, 8));
    EXPECT_EQ(parser.buffered(), 0U);
    EXPECT_FALSE(parser.finish());
  }
}

TEST(RequestParser, NoPartOfAnAbandonedRequestIsTakenForAnother) {
  for (const auto& [start, rest] : {std::pair("ECHO a"sv, "QUIT\nPING\n"sv),
                                    std::pair("DATA 12\nECHO a"sv, "\nQUIT\n\nPING\n"sv)}) {
    RequestParser parser;
    std::string_view input = start;
    EXPECT_FALSE(parser.next(input, 100));
    EXPECT_EQ(parser.buffered(), 6U);
    parser.abandon();
    EXPECT_EQ(parser.buffered(), 0U);
    input = rest;
    EXPECT_EQ(parser.next(input, 100).value_or(Frame{}).text, "PING");
  }
}

TEST(RequestParser, AnySplitIntoReadsGivesTheSameFrames) {
  constexpr std::array kPieces = {"\n"sv,         "\r\n"sv,
                                  "\r"sv,         "\0"sv,
                                  " "sv,          "ECHO a"sv,
                                  "abc"sv,        "\xEF\xBB\xBF"sv,
                                  "DATA "sv,      "\nDATA 3\n"sv,
                                  "data 0\r\n"sv, "\nDATA 20\n"sv,
                                  "7"sv,          "\nDATA 1\r\nx\r\n"sv,
                                  "\nECHO "sv,    "\r\nECHO \r\nECHO b"sv};
  std::array<int, 4> kinds_seen{};
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::string stream;
    for (auto count = random() % 40; count > 0; --count)
      stream += kPieces[random() % kPieces.size()];
    const std::size_t limit = 1 + random() % 30;
    const auto whole = frames_of(stream, limit);
    for (const KeptFrame& frame : whole) ++kinds_seen[static_cast<std::size_t>(frame.kind)];

    for (const unsigned longest : {1U, 3U, 30U}) {
      const Framing split = cut_into_frames(stream, limit, [&] { return 1 + random() % longest; });
      ASSERT_TRUE(split.frames == whole)
          << "seed " << seed << "\nwhole: " << shown(whole) << "\nsplit: " << shown(split.frames);
    }
  }
  EXPECT_GT(std::ranges::min(kinds_seen), 100);
}

TEST(RequestParser, SkipsTelnetCommandsBeforeAVerbButNotInAnArgument) {
  const auto frames = frames_of("\xff\xfb\x1f\xff\xfd\x01PING\r\n\xff\xf1 ECHO \xff\xf1\r\n", 100);
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].text, "PING");
  EXPECT_EQ(frames[1].text, "ECHO \xff\xf1");
}

}  // namespace
}  // namespace tidepool::net
