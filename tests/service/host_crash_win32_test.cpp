#include <gtest/gtest.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "core/os/thread.h"
#include "service/host/windows/crash_report.h"

namespace tidepool::service {
namespace {

// On a thread of its own, as a worker's crash would be.
void crash(void (*how)()) {
  report_crashes_to([](const std::string& cause) {
    std::fprintf(stderr, "reported: %s\n", cause.c_str());
    std::fflush(stderr);
  });
  const os::Thread thread(how);
}

TEST(CrashDeathTest, AnUncaughtExceptionIsReportedWithItsText) {
  EXPECT_DEATH(crash([] { throw std::runtime_error("no memory"); }), "reported: no memory");
}

TEST(CrashDeathTest, AnAbortIsReported) {
  EXPECT_DEATH(crash([] { std::abort(); }), "reported: the program aborted");
}

TEST(CrashDeathTest, AHardwareFaultIsReportedWithItsCode) {
  EXPECT_DEATH(crash([] { RaiseException(EXCEPTION_ACCESS_VIOLATION, 0, 0, nullptr); }),
               "reported: it crashed with exception 0xc0000005");
}

}  // namespace
}  // namespace tidepool::service
