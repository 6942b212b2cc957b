#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iterator>

#include "core/os/process.h"
#include "tests/child/running.h"

namespace tidepool::os {
namespace {

auto open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST(Process, InheritsNoOtherDescriptor) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen("/dev/null", "r"), close);
  EXPECT_EQ(child::run({"has-handle", "1"}).out, "yes");
  EXPECT_EQ(child::run({"has-handle", std::to_string(fileno(file.get()))}).out, "no");
}

TEST(Process, LeavesNoDescriptorOrZombie) {
  const auto before = open_descriptors();
  child::run({"cat"}, "x");
  { const Process killed({child::program(), {"hang"}}, ""); }
  EXPECT_THROW(child::run_with({"/absent"}), std::system_error);
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(Process, ReportsASignal) { EXPECT_EQ(child::run({"crash"}).exit.signal, SIGKILL); }

TEST(Process, DoesNotPassOnIgnoredSignals) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(child::run_with({"/bin/sh", {"-c", "kill -PIPE $$"}}).exit.signal, SIGPIPE);
  std::signal(SIGPIPE, before);
}

TEST(Process, ReplacesAVariable) {
  const ProcessOptions options{child::program(), {"variables", "PATH"}, {}, {{"PATH", "/x"}}};
  EXPECT_EQ(child::run_with(options).out, "/x\n");
}

TEST(Process, CountsTheCpuOfARunningGrandchild) {
  const Process process({child::program(), {"burn-in-child", "60000"}}, "");
  EXPECT_TRUE(child::eventually([&] { return process.cpu_seconds() > 0.2; }));
}

TEST(Process, CountsTheCpuOfAFinishedGrandchildOnce) {
  Process process({child::program(), {"burn-in-child", "300"}}, "");
  ProcessOutput output;
  while (output.out.empty()) ASSERT_FALSE(process.exchange(core::Instant::max(), output));
  EXPECT_GT(process.cpu_seconds(), 0.27);
  EXPECT_LT(process.cpu_seconds(), 0.55);
}

TEST(Process, StillKnowsItsCpuAfterTheExit) {
  Process process({child::program(), {"burn", "50"}}, "");
  child::finish(process);
  EXPECT_GE(process.cpu_seconds(), 0.05);
}

TEST(FindProgram, SearchesPath) { EXPECT_EQ(find_program("sh").value_or("").filename(), "sh"); }

}  // namespace
}  // namespace tidepool::os
