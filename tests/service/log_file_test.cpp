#include "service/logging/log_file.h"

#include <gmock/gmock.h>

#include <regex>

#include "tests/service/log_folder.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(LogFolder, RotatesAtTheLimitAndExpiresTheOldest) {
  RotatingFile file(at("a.log"));
  EXPECT_EQ(append(file, "abcde"), 5U);
  EXPECT_EQ(layout(), "ab cd - e");
  append(file, "fg");
  EXPECT_EQ(layout(), "cd ef - g");
  append(file, "hi", {4, 1});
  EXPECT_EQ(layout(), "- gh - i");
}

TEST_F(LogFolder, ALineLongerThanTheLimitIsKeptWhole) {
  RotatingFile file(at("a.log"));
  append(file, "ab", {1, 2});
  EXPECT_EQ(layout(), "- a - b");
}

TEST_F(LogFolder, ASecondWriterTakesAnotherName) {
  RotatingFile service(at("a.log"));
  append(service, "a");
  RotatingFile console(at("a.log"));
  append(console, "xyz");
  EXPECT_EQ(console.path(), at("a-2.log"));
  EXPECT_EQ(layout(), "- - - a");
}

TEST_F(LogFolder, ALogThatIsMovedAwayStartsAgain) {
  RotatingFile file(at("a.log"));
  append(file, "a");
  std::filesystem::rename(at("a.log"), at("kept.log"));
  append(file, "b");
  EXPECT_EQ(layout(), "- - - b");
}

TEST_F(LogFolder, ANewFileInItsPlaceGetsTheLines) {
  RotatingFile file(at("a.log"));
  append(file, "a");
  std::filesystem::rename(at("a.log"), at("kept.log"));
  std::ofstream(at("a.log")).close();
  append(file, "bcd");
  EXPECT_EQ(layout(), "- bc - d");
  EXPECT_EQ(text_of("kept.log"), "a\n");
}

TEST_F(LogFolder, AFolderWithAnArchivesNameIsPassedOver) {
  for (const char* name : {"a.1.log", "a.4.log"}) std::filesystem::create_directory(at(name));
  RotatingFile file(at("a.log"));
  append(file, "abcdefg");
  EXPECT_TRUE(is_directory(at("a.1.log")) && is_directory(at("a.4.log")));
  EXPECT_EQ(text_of("a.3.log") + text_of("a.2.log") + text_of("a.log"), "c\nd\ne\nf\ng\n");
}

TEST_F(LogFolder, LinesCarryTimeOffsetAndLevel) {
  LogFile log({at("new/a.log")}, false);
  log::debug("hidden");
  log::warn("one\ntwo");
  ASSERT_TRUE(log.flush(core::Clock::now() + 10s));
  const std::regex line(
      R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[-+]\d\d:\d\d \[warning\] one\\ntwo\r?\n)");
  EXPECT_TRUE(std::regex_match(text_of("new/a.log"), line)) << text_of("new/a.log");
}

TEST_F(LogFolder, AChangeAppliesOnlyWhenCommitted) {
  {
    LogFile log({at("a.log")}, false);
    EXPECT_THAT([&] { log.prepare({at("a.log") / "b.log"}); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("b.log")));
    log.prepare({at("a.log"), log::Level::warn})();
    EXPECT_EQ(log.path(), at("a.log"));

    const auto commit = log.prepare({at("b.log")});
    log::info("filtered");
    log::warn("before");
    ASSERT_TRUE(log.flush(core::Clock::now() + 10s));
    commit();
    log::info("after");
  }
  EXPECT_THAT(text_of("a.log"), AllOf(HasSubstr("before"), Not(HasSubstr("filtered"))));
  EXPECT_THAT(text_of("b.log"), AllOf(HasSubstr("after"), Not(HasSubstr("before"))));
}

}  // namespace
}  // namespace tidepool::service
