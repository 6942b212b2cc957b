#include "config/variable.h"

#include <gmock/gmock.h>

#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST(Variable, IsFoundInEachShellsSpelling) {
  EXPECT_EQ(variable_in("%ProgramFiles(x86)%\\a"), "%ProgramFiles(x86)%");
  EXPECT_EQ(variable_in("logs/a-%COMPUTERNAME%.log"), "%COMPUTERNAME%");
  EXPECT_EQ(variable_in("$HOME/a"), "$HOME");
  EXPECT_EQ(variable_in("/var/${APP_2}/a"), "${APP_2}");
  EXPECT_EQ(variable_in("$env:TEMP\\a"), "$env:TEMP");
  EXPECT_EQ(variable_in("~/a"), "~");
}

TEST(Variable, OrdinaryPathsHoldNone) {
  for (const char* path : {"", "%", "$", "${a", "//host/C$/a", "C:/PROGRA~1/a", "~a", "50%/b%",
                           "%a/b%", "a%20b%20c", "5$"}) {
    EXPECT_EQ(variable_in(path), "") << path;
  }
}

TEST(Variable, InAPathIsWarnedOfByNameButNotInACommand) {
  const Settings settings = parsed(R"({"log": {"path": "%ProgramData%/a.log"},
      "jobs": {"a": {"command": ["$BIN/a", "$HOME"], "cwd": "$HOME"}}})");
  EXPECT_EQ(settings.log.path, folder() / "%ProgramData%" / "a.log");
  EXPECT_THAT(settings.warnings, ElementsAre(StartsWith("log.path: %ProgramData% is not expanded"),
                                             StartsWith("jobs.a.cwd: $HOME is not expanded")));
}

}  // namespace
}  // namespace tidepool::config
