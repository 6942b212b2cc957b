#include "core/os/process.h"

#include <gtest/gtest.h>

#include <system_error>

#include "tests/child/running.h"

namespace tidepool::os {
namespace {

// Far more than a pipe holds, and every byte value.
std::string many_bytes() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::string bytes(1 << 20, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

TEST(Process, PassesEveryByteWhileAllThreePipesAreFull) {
  const std::string input = many_bytes();
  const auto finished = child::run({"tee"}, input);
  EXPECT_TRUE(finished.exit.succeeded());
  EXPECT_TRUE(finished.out == input);
  EXPECT_TRUE(finished.err == input);
}

TEST(Process, EndsAnEmptyInput) {
  const auto finished = child::run({"cat"});
  EXPECT_TRUE(finished.exit.succeeded());
  EXPECT_EQ(finished.out, "");
}

TEST(Process, FinishesWhenTheProgramIgnoresItsInput) {
  const auto finished = child::run({"write", "300000", "200000"}, many_bytes());
  EXPECT_TRUE(finished.exit.succeeded());
  EXPECT_EQ(finished.err.size(), 300000u);
  EXPECT_EQ(finished.out.size(), 200000u);
}

TEST(Process, ReportsTheExitCode) { EXPECT_EQ(child::run({"fail", "42"}).exit.code, 42); }

TEST(Process, PassesArgumentsIntact) {
  const std::vector<std::string> awkward = {
      "",          "two words",      "\"",        "say \"hi\"",
      "C:\\dir\\", "C:\\a dir\\",    "a dir\\\\", "\\\"",
      "a\\\\\"b",  "a\tb",           "a\nb",      "*",
      "%PATH%",    "$HOME; & | > ^", "\\\\x y",   "\xE4\xBD\x9C\xF0\x9F\x8C\x8A"};
  std::vector<std::string> arguments = {"arguments"};
  std::string expected;
  for (const std::string& argument : awkward) {
    arguments.push_back(argument);
    expected += argument + '\0';
  }
  EXPECT_EQ(child::run(arguments).out, expected);
}

TEST(Process, AddsToTheEnvironment) {
  const ProcessOptions options{.program = child::program(),
                               .arguments = {"variables", "GREETING"},
                               .env = {{"GREETING", "a=b \xE4\xBD\x9C"}}};
  EXPECT_EQ(child::run_with(options).out, "a=b \xE4\xBD\x9C\n");
  EXPECT_EQ(child::run({"variables", "GREETING"}).out, "(unset)\n");
  EXPECT_NE(child::run({"variables", "PATH"}).out, "(unset)\n");
}

TEST(Process, RunsFromAndInAFolderWithAnAwkwardName) {
  const child::Folder folder;
  const auto copy = folder.path / child::program().filename();
  copy_file(child::program(), copy);
  EXPECT_EQ(child::run_with({copy, {"folder"}, folder.path}).out,
            core::to_utf8(folder.path.filename()));
}

TEST(Process, LowersItsPriorityOnRequest) {
  ProcessOptions options{child::program(), {"priority"}};
  EXPECT_EQ(child::run_with(options).out, "normal");
  options.low_priority = true;
  EXPECT_EQ(child::run_with(options).out, "low");
}

TEST(Process, NamesTheProgramThatCannotStart) {
  try {
    child::run_with({child::program().parent_path() / "absent.exe"});
    FAIL() << "it started";
  } catch (const std::system_error& error) {
    EXPECT_NE(std::string(error.what()).find("absent.exe"), std::string::npos) << error.what();
  }
}

TEST(Process, ReturnsAtTheDeadlineWhileTheProgramRuns) {
  Process process({child::program(), {"hang"}}, "");
  ProcessOutput output;
  EXPECT_FALSE(process.exchange(core::Clock::now() + std::chrono::milliseconds(20), output));
}

TEST(Process, EndsWithTheProgramThoughAGrandchildHoldsItsOutput) {
  const child::Grandchild grandchild;
  Process process({child::program(), {"tree", grandchild.pid_file(), "write", "0", "5"}}, "");
  const auto finished = child::finish(process);
  EXPECT_TRUE(finished.exit.succeeded());
  EXPECT_EQ(finished.out, "ooooo");
  EXPECT_TRUE(grandchild.dies());
}

TEST(Process, KillEndsTheWholeTree) {
  const child::Grandchild grandchild;
  Process process({child::program(), {"tree", grandchild.pid_file(), "hang"}}, "");
  ASSERT_TRUE(grandchild.starts());
  ASSERT_TRUE(grandchild.is_alive());
  process.kill();
  EXPECT_TRUE(grandchild.dies());
  EXPECT_FALSE(child::finish(process).exit.succeeded());
}

TEST(Process, DestructionEndsTheWholeTreeWithInputStillUnwritten) {
  const child::Grandchild grandchild;
  const std::string input = many_bytes();
  {
    const Process process({child::program(), {"tree", grandchild.pid_file(), "hang"}}, input);
    ASSERT_TRUE(grandchild.starts());
  }
  EXPECT_TRUE(grandchild.dies());
}

TEST(FindProgram, TakesOnlyWhatCanBeStarted) {
  const child::Folder folder;
  std::ofstream(folder.path / "script.bat") << "echo";
  EXPECT_TRUE(find_program(child::program()));
  EXPECT_FALSE(find_program(folder.path));
  EXPECT_FALSE(find_program(folder.path / "script.bat"));
  EXPECT_FALSE(find_program(folder.path / "absent"));
}

TEST(FindProgram, NeverLooksInTheWorkingFolder) {
  const auto before = std::filesystem::current_path();
  current_path(child::program().parent_path());
  EXPECT_FALSE(find_program(child::program().filename()));
  current_path(before);
}

}  // namespace
}  // namespace tidepool::os
