#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

// The token in a config saved as these bytes, or why it is refused.
std::string token_in(std::string_view bytes) {
  const auto file = std::filesystem::absolute("encoding.json");
  std::ofstream(file, std::ios::binary) << bytes;
  std::string result;
  try {
    result = load(file, kVerbs).token.value_or("");
  } catch (const Error& error) {
    result = error.what();
  }
  std::filesystem::remove(file);
  return result;
}

TEST(Encoding, ReadsWhatPowerShellRedirectionWrites) {
  const std::u16string text = u"\uFEFF{\"auth\":\r\n{\"token\": \"é密\"}}\r\n";
  EXPECT_EQ(token_in({reinterpret_cast<const char*>(text.data()), text.size() * 2}), "é密");
}

TEST(Encoding, ReadsUtf8WithOrWithoutAMark) {
  EXPECT_EQ(token_in("{\"auth\": {\"token\": \"é密\"}}"), "é密");
  EXPECT_EQ(token_in("\xEF\xBB\xBF{\"auth\": {\"token\": \"é密\"}}"), "é密");
}

TEST(Encoding, RefusesAnsiAccents) {
  EXPECT_THAT(token_in("{\"auth\": {\"token\": \"caf\xE9\"}}"), testing::HasSubstr("as UTF-8"));
}

}  // namespace
}  // namespace tidepool::config
