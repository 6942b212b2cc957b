#include "service/jobs/secret_mask.h"

#include <gtest/gtest.h>

#include <random>

namespace tidepool::service {
namespace {

TEST(SecretMask, KnowsASecretAsItIsQuotedOrWrapped) {
  const SecretMask mask({"open \xC3\xBC 'x'"});
  for (const std::string form :
       {"open \xC3\xBC 'x'", R"(open \xc3\xbc 'x')", R"(open \u00fc 'x')", "open \xC3\xBC \\'x\\'",
        "open%20%C3%BC%20%27x%27", "open+%C3%BC+%27x%27", "open\n     | \xC3\xBC 'x'",
        "op\r\nen \xC3\xBC \r\n'x'"}) {
    EXPECT_EQ(mask.apply("a " + form + "\n b"), "a (hidden)\n b") << form;
  }
  EXPECT_EQ(mask.apply("open\n the door, open"), "open\n the door, open");
}

TEST(SecretMask, HoldsBackLittleOfAStreamOfBlankLines) {
  SecretMask mask({"sesame"});
  const std::string text = 's' + std::string(1000, '\n');
  EXPECT_EQ(mask.pass(text), text);
}

TEST(SecretMask, NoSecretPassesHoweverAStreamIsCut) {
  constexpr std::string_view kLetters = "aab \n|";
  for (unsigned seed = 1; seed <= 2000; ++seed) {
    std::minstd_rand random(seed);
    const auto some_text = [&](std::size_t size) {
      std::string text(size, ' ');
      for (char& letter : text) letter = kLetters[random() % kLetters.size()];
      return text;
    };
    const std::vector<std::string> secrets = {some_text(2 + random() % 4), some_text(3)};
    const std::string text = some_text(20) + secrets[0] + some_text(random() % 20);
    SecretMask mask(secrets);
    std::string streamed;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 6;
      streamed += mask.pass(text.substr(at, size));
    }
    streamed += mask.finish();
    ASSERT_EQ(streamed, mask.apply(text)) << "seed " << seed;
    for (const std::string& secret : secrets) {
      ASSERT_EQ(streamed.find(secret), std::string::npos) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace tidepool::service
