#include <sys/resource.h>

#include <csignal>

#include "tests/service/log_folder.h"

namespace tidepool::service {
namespace {

// While it exists, no file of this process can grow past `bytes`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_F(LogFolder, ALineCutShortByAFullDiskDoesNotJoinTheNext) {
  RotatingFile file(at("a.log"));
  std::size_t written = 0;
  {
    const FileSizeLimit limit(3);
    written = append(file, "abc", {100, 2});
    written += append(file, "d", {100, 2});
  }
  EXPECT_EQ(written, 1U);
  EXPECT_EQ(append(file, "e", {100, 2}), 1U);
  EXPECT_EQ(text_of("a.log"), "a\nb\ne\n");
}

// As /dev/stdout is, when standard output goes to a file.
TEST_F(LogFolder, ALinkIsFollowedAndNeverRotated) {
  std::filesystem::create_symlink("first", at("a.log"));
  RotatingFile file(at("a.log"));
  append(file, "abc");
  EXPECT_EQ(layout(), "- - - abc");
  std::filesystem::remove(at("a.log"));
  std::filesystem::create_symlink("second", at("a.log"));
  append(file, "d");
  EXPECT_EQ(text_of("first") + '|' + text_of("second"), "a\nb\nc\n|d\n");
}

TEST_F(LogFolder, ALinkWithAnArchivesNameIsLeftAlone) {
  std::filesystem::create_symlink("elsewhere", at("a.2.log"));
  RotatingFile file(at("a.log"));
  append(file, "abcdefg");
  EXPECT_TRUE(is_symlink(at("a.2.log")));
  EXPECT_EQ(text_of("a.3.log"), "c\nd\n");
}

TEST_F(LogFolder, ADeviceIsNeverRotated) {
  std::filesystem::create_symlink("/dev/null", at("a.log"));
  RotatingFile file(at("a.log"));
  EXPECT_EQ(append(file, "abcde"), 5U);
  EXPECT_FALSE(exists(at("a.1.log")));
}

}  // namespace
}  // namespace tidepool::service
