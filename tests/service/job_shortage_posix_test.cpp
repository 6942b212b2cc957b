#include <gtest/gtest.h>
#include <sys/resource.h>

#include <memory>

#include "service/jobs/job.h"
#include "tests/child/running.h"

namespace tidepool::service {
namespace {

// Whichever descriptor is the one too many, the run either is made or says that it never began.
TEST(JobShortage, ARunThatLacksDescriptorsHasNotBegun) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs descriptors to check a call";
#endif
  const child::Folder marks;
  Job job({.command = {child::program(), "count-start", marks.path, "0"}}, false,
          std::make_shared<JobRecord>("report"), [] {});
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  JobResult result{JobResult::End::shortage};
  rlimit scarce{3, usual.rlim_max};
  for (; result.end == JobResult::End::shortage && scarce.rlim_cur < usual.rlim_cur;
       ++scarce.rlim_cur) {
    EXPECT_TRUE(is_empty(marks.path));
    setrlimit(RLIMIT_NOFILE, &scarce);
    result = job.run({.run = "r1"});
    setrlimit(RLIMIT_NOFILE, &usual);
  }
  EXPECT_TRUE(result.succeeded()) << result.failure.in_full();
  EXPECT_GT(scarce.rlim_cur, 6U);
}

}  // namespace
}  // namespace tidepool::service
