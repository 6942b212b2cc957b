#include "service/runtime/config_watch.h"

#include <gmock/gmock.h>

#include <fstream>
#include <string>
#include <vector>

#include "tests/core/waiting.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using News = ConfigWatch::News;

class ConfigWatchTest : public testing::Test {
 protected:
  ~ConfigWatchTest() override { fs::remove(file_); }

  // File times are set, so that nothing depends on how finely the file system keeps them.
  fs::path save(const fs::path& file, const char* text, std::chrono::seconds age) const {
    std::ofstream(file) << text;
    fs::last_write_time(file, today_ - age);
    return file;
  }

  News next_poll() { return watch_.poll(now_ += ConfigWatch::kPeriod); }

  // What the next ten seconds bring.
  std::string news() {
    std::string heard;
    for (const core::Instant end = now_ + 10s; now_ < end;) {
      const News item = next_poll();
      if (item != News::none) heard += item == News::saved ? "saved " : "look_again ";
    }
    return heard;
  }

  const fs::path file_ =
      std::string(testing::UnitTest::GetInstance()->current_test_info()->name()) + ".json";
  const fs::file_time_type today_ = fs::file_time_type::clock::now();
  core::Instant now_ = core::Instant() + 1h;
  ConfigWatch watch_{save(file_, "{}", 100s), now_};
};

TEST_F(ConfigWatchTest, AnUntouchedFileGetsOneSecondLook) { EXPECT_EQ(news(), "look_again "); }

TEST_F(ConfigWatchTest, NoticesANewSizeOrAnyOtherTime) {
  save(file_, "{ }", 100s);
  EXPECT_EQ(news(), "saved look_again ");
  save(file_, "{ }", 50s);
  EXPECT_EQ(news(), "saved look_again ");
  save(file_, "{ }", 500s);
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, NoticesAFileRenamedOverIt) {
  fs::rename(save(fs::path(file_) += ".new", "[]", 50s), file_);
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, NoticesAnotherFileOfTheSameSizeAndTime) {
  fs::rename(save(fs::path(file_) += ".new", "[]", 100s), file_);
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, NoticesARewriteWhoseTimeWasSetBack) {
  // The system's own clock for changes may need a tick to move on.
  const auto before = os::stamp_of(file_);
  ASSERT_TRUE(eventually([&] { return os::stamp_of(save(file_, "[]", 100s)) != before; }));
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, AFileThatFailsIsTriedLessAndLessOftenUntilItIsSaved) {
  const auto seconds_between_tries = [&](std::size_t count) {
    std::vector<std::int64_t> waits;
    for (core::Instant last = now_; waits.size() < count && now_ < last + 1h;) {
      if (next_poll() == News::none) continue;
      waits.push_back((now_ - std::exchange(last, now_)) / 1s);
      watch_.retry_later(now_);
    }
    return waits;
  };
  EXPECT_THAT(seconds_between_tries(7), testing::ElementsAre(1, 2, 4, 8, 16, 30, 30));
  save(file_, "{ }", 50s);
  EXPECT_THAT(seconds_between_tries(3), testing::ElementsAre(0, 1, 2));
}

TEST_F(ConfigWatchTest, WaitsForASlowSaveToEnd) {
  for (std::string text = "{ "; text.size() < 20; text += ' ') {
    save(file_, text.c_str(), 50s);
    ASSERT_EQ(next_poll(), News::none);
  }
  EXPECT_EQ(next_poll(), News::saved);
}

TEST_F(ConfigWatchTest, PollingOftenDoesNotShortenThatWait) {
  save(file_, "{ }", 50s);
  EXPECT_EQ(next_poll(), News::none);
  EXPECT_EQ(watch_.poll(now_ + ConfigWatch::kPeriod - 1ms), News::none);
  EXPECT_EQ(next_poll(), News::saved);
}

TEST_F(ConfigWatchTest, AnEditorThatDeletesAndThenWritesMakesOneSave) {
  fs::remove(file_);
  EXPECT_EQ(next_poll(), News::none);
  save(file_, "{}", 50s);
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, ReportsAMissingFileOnceAndThenItsReturn) {
  fs::remove(file_);
  EXPECT_EQ(news(), "saved look_again ");
  save(file_, "{}", 100s);
  EXPECT_EQ(news(), "saved look_again ");
}

TEST_F(ConfigWatchTest, ASaveThatWasReadForAnotherReasonIsNotReported) {
  save(file_, "{ }", 50s);
  watch_.skip_to_present(now_);
  EXPECT_EQ(news(), "look_again ");
}

}  // namespace
}  // namespace tidepool::service
