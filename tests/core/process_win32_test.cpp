#include <gtest/gtest.h>

#include <cstdint>

#include "core/os/handle_win32.h"
#include "core/os/process.h"
#include "tests/child/running.h"

namespace tidepool::os {
namespace {

// By trying each value, since Wine's GetProcessHandleCount always says 0.
int open_handles() {
  int count = 0;
  for (std::uintptr_t value = 4; value < 8192; value += 4) {
    DWORD flags = 0;
    if (GetHandleInformation(reinterpret_cast<HANDLE>(value), &flags)) ++count;
  }
  return count;
}

TEST(Process, InheritsNoOtherHandle) {
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  std::vector<Handle> events(200);  // So that the last has a number that the child does not use.
  for (Handle& event : events) event.reset(CreateEventW(&inheritable, TRUE, FALSE, nullptr));
  const auto number = reinterpret_cast<std::uintptr_t>(events.back().get());
  EXPECT_EQ(child::run({"has-handle", std::to_string(number)}).out, "no");
}

TEST(Process, LeavesNoHandle) {
  const auto end_in_every_way = [] {
    child::run({"cat"}, "x");
    { const Process killed({child::program(), {"hang"}}, ""); }
    EXPECT_THROW(child::run_with({"C:\\absent.exe"}), std::system_error);
  };
  end_in_every_way();  // The runtime keeps a few from the first time.
  const int before = open_handles();
  end_in_every_way();
  EXPECT_EQ(open_handles(), before);
}

TEST(Process, ReportsACrashStatus) { EXPECT_EQ(child::run({"crash"}).exit.code, 0xC0000005); }

TEST(Process, ReplacesAVariableInAnyLetterCase) {
  const ProcessOptions options{child::program(), {"variables", "TEMP"}, {}, {{"tEmP", "C:\\x"}}};
  EXPECT_EQ(child::run_with(options).out, "C:\\x\n");
}

TEST(Process, CountsTheCpuOfAGrandchild) {
  Process process({child::program(), {"burn-in-child", "500"}}, "");
  ProcessOutput output;
  while (output.out.empty()) ASSERT_FALSE(process.exchange(core::Instant::max(), output));
  const bool on_wine = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
  if (on_wine && process.cpu_seconds() == 0) {
    GTEST_SKIP() << "Wine keeps no account of a job object's processor time";
  }
  EXPECT_GT(process.cpu_seconds(), 0.1);
}

TEST(FindProgram, SearchesPathAndAddsTheExtension) {
  EXPECT_EQ(find_program("cmd").value_or("").filename(), "cmd.exe");
  EXPECT_EQ(find_program("cmd.exe"), find_program("cmd"));
}

}  // namespace
}  // namespace tidepool::os
