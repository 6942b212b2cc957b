#include <gtest/gtest.h>
#include <windows.h>
// After windows.h, which it needs.
#include <tlhelp32.h>

#include "core/os/handle_win32.h"
#include "tests/core/waiting.h"
#include "tidepool/pool.h"

namespace tidepool {
namespace {

int thread_priority() { return GetThreadPriority(GetCurrentThread()); }

TEST(Priority, OnlyTheWorkersOfALowPoolAreBelowNormal) {
  Pool low({.priority = Priority::low});
  EXPECT_LT(low.submit(thread_priority).get(), THREAD_PRIORITY_NORMAL);
  EXPECT_EQ(Pool().submit(thread_priority).get(), THREAD_PRIORITY_NORMAL);
  EXPECT_EQ(thread_priority(), THREAD_PRIORITY_NORMAL);
}

int threads_above_normal() {
  const os::Handle threads(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 one{.dwSize = sizeof one};
  int count = 0;
  for (BOOL more = Thread32First(threads.get(), &one); more;
       more = Thread32Next(threads.get(), &one)) {
    if (one.th32OwnerProcessID != GetCurrentProcessId()) continue;
    const os::Handle thread(OpenThread(THREAD_QUERY_INFORMATION, FALSE, one.th32ThreadID));
    if (GetThreadPriority(thread.get()) == THREAD_PRIORITY_ABOVE_NORMAL) ++count;
  }
  return count;
}

TEST(Priority, TheSupervisorIsAboveTheWorkers) {
  const Pool pool;
  EXPECT_TRUE(eventually([] { return threads_above_normal() > 0; }));
}

}  // namespace
}  // namespace tidepool
