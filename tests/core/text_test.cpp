#include "core/text.h"

#include <gtest/gtest.h>

#include <cstdint>

namespace tidepool::core {
namespace {

using namespace std::string_view_literals;

TEST(Text, ANumberMustBeTheWholeTextAndFit) {
  EXPECT_EQ(parse_number<std::uint16_t>("65535"), 65535);
  EXPECT_EQ(parse_number<std::uint16_t>("007"), 7);
  EXPECT_EQ(parse_number<int>("-7"), -7);
  for (const auto text :
       {""sv, "65536"sv, "-1"sv, "+1"sv, " 1"sv, "1 "sv, "1.0"sv, "0x1"sv, "1\0"sv}) {
    EXPECT_EQ(parse_number<std::uint16_t>(text), std::nullopt) << text;
  }
}

TEST(Text, LetterCaseIsAsciiOnly) {
  EXPECT_EQ(to_lower("@AZ[`az{\xC3\x89"), "@az[`az{\xC3\x89");
  EXPECT_EQ(to_upper("@AZ[`az{\xC3\xA9"), "@AZ[`AZ{\xC3\xA9");
  EXPECT_TRUE(equal_ignoring_case("Echo", "eCHO"));
  EXPECT_FALSE(equal_ignoring_case("Echo", "Echo2"));
  EXPECT_FALSE(equal_ignoring_case("[", "{"));
  EXPECT_FALSE(equal_ignoring_case("\xC3\x89", "\xC3\xA9"));
}

TEST(Text, TrimTakesSpacesAndTabsFromTheEnds) {
  EXPECT_EQ(trim(" \ta b\t "), "a b");
  EXPECT_EQ(trim(" \t "), "");
  EXPECT_EQ(trim("\na\r"), "\na\r");
}

TEST(Text, ControlsAreEscapedAndAllElseIsKept) {
  EXPECT_EQ(escape_controls("a\r\n\t\0\x1b\x7f"sv), R"(a\r\n\t\x00\x1b\x7f)");
  EXPECT_EQ(escape_controls("C:\\d\xC3\xA9j\xC3\xA0 ~"), "C:\\d\xC3\xA9j\xC3\xA0 ~");
}

TEST(Text, PathsAreUtf8WhateverTheCodePage) {
  const std::string name = "\xC3\xA9\xE6\xBD\xAE\xF0\x9F\x8C\x8A.log";
  EXPECT_EQ(path_from_utf8(name).u32string(), U"\u00E9\u6F6E\U0001F30A.log");
  EXPECT_EQ(to_utf8(path_from_utf8(name)), name);
}

TEST(TakeWord, TakesOneBlankWithIt) {
  std::string_view text = "RUN\tjob  two";
  EXPECT_EQ(take_word(text), "RUN");
  EXPECT_EQ(take_word(text), "job");
  EXPECT_EQ(text, " two");
  EXPECT_EQ(take_word(text), "");
  EXPECT_EQ(take_word(text), "two");
  EXPECT_EQ(text, "");
}

}  // namespace
}  // namespace tidepool::core
