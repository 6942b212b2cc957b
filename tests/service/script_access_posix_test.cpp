#include "service/host/script_access.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace tidepool::service {
namespace {

// A script in /dev/shm, which anybody may write to and the unit does not hide.
class ScriptAccess : public testing::Test {
 protected:
  ScriptAccess() {
    std::filesystem::create_directory(folder_);
    std::ofstream(script_) << "print(1)\n";
    std::filesystem::permissions(folder_, std::filesystem::perms{0755});
    std::filesystem::permissions(script_, std::filesystem::perms{0644});
  }
  ~ScriptAccess() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  const std::filesystem::path folder_ = "/dev/shm/tidepool-test-" + std::to_string(getpid());
  const std::filesystem::path script_ = folder_ / "report.py";
};

TEST_F(ScriptAccess, NamesOnlyWhatIsClosedToTheAccount) {
  EXPECT_EQ(why_service_cannot_read("nobody", script_), std::nullopt);
  std::filesystem::permissions(folder_, std::filesystem::perms::owner_all);
  EXPECT_THAT(why_service_cannot_read("nobody", script_).value_or(""),
              testing::EndsWith("setfacl -m u:nobody:rX '" + folder_.string() + "'"));
  EXPECT_EQ(why_service_cannot_read("no-such-service", script_), std::nullopt);
}

TEST_F(ScriptAccess, KnowsWhatTheUnitHides) {
  EXPECT_THAT(why_service_cannot_read("nobody", "/home/zoe/report.py").value_or(""),
              testing::HasSubstr("its unit hides /home/"));
}

}  // namespace
}  // namespace tidepool::service
