#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/log.h"
#include "service/jobs/failure_text.h"
#include "service/jobs/job_record.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

TEST(ExplainErrors, PutsPythonsLastExceptionFirst) {
  EXPECT_THAT(
      explain_errors("Traceback (most recent call last):\n"
                     "  File \"a.py\", line 2, in <module>\n"
                     "KeyError: 'a'\n\n"
                     "During handling of the above exception, another exception occurred:\n\n"
                     "Traceback (most recent call last):\n"
                     "  File \"a.py\", line 4, in <module>\n"
                     "    raise ValueError('no such customer')\n"
                     "\x1B[1;35mValueError\x1B[0m: no such customer\r\n"),
      StartsWith("ValueError: no such customer\\nTraceback"));
}

TEST(ExplainErrors, KeepsTheScriptsOwnFrameOfADeepTraceback) {
  std::string text =
      "Traceback (most recent call last):\n"
      "  File \"<frozen runpy>\", line 88, in _run_code\n"
      "  File \"report.py\", line 9, in <module>\n    main()\n"
      "  File \"report.py\", line 4, in main\n    read(path)\n";
  for (int i = 0; i < 40; ++i) text += "  File \"/lib/reader.py\", line 7, in read\n    deeper()\n";
  EXPECT_THAT(
      explain_errors(text + "KeyError: 'a'\n"),
      StartsWith(
          "KeyError: 'a'\\n  File \"report.py\", line 4, in main\\n    read(path)\\n  ...\\n"));
}

TEST(ExplainErrors, UnwrapsPowerShell7sMessage) {
  EXPECT_THAT(explain_errors("Get-Item: /jobs/a.ps1:1\nLine |\n   1 |  Get-Item x\n"
                             "     |  ~~~~~~~~~~\n     | Cannot find path 'x' because it\n"
                             "     | does not exist.\n"),
              StartsWith("Cannot find path 'x' because it does not exist.\\nGet-Item: /jobs"));
}

TEST(ExplainErrors, PutsWindowsPowerShellsMessageFirst) {
  EXPECT_THAT(explain_errors("noise\r\n\r\nGet-Item : Cannot find path 'x'.\r\n"
                             "At C:\\jobs\\a.ps1:1 char:1\r\n+ Get-Item x\r\n+ ~~~~~~~~~~\r\n"
                             "    + CategoryInfo          : ObjectNotFound\r\n"
                             "    + FullyQualifiedErrorId : PathNotFound\r\n"),
              StartsWith("Get-Item : Cannot find path 'x'.\\nnoise"));
}

class JobLog : public testing::Test {
 protected:
  JobLog() {
    log::set_level(log::Level::info);
    log::set_writer([this](log::Level, std::string_view line) { lines_.emplace_back(line); });
  }
  ~JobLog() override { log::set_writer(nullptr); }

  void runs(int count, core::Duration apart, JobOutcome outcome = JobOutcome::ok) {
    for (int i = 0; i < count; ++i) {
      now_ += apart;
      record_.ended({"r1", {.began = now_ - 2ms, .peer = "peer"}, outcome}, now_);
    }
  }

  std::vector<std::string> lines_;
  core::Instant now_ = core::Clock::now();
  JobRecord record_{"report"};
};

TEST_F(JobLog, HasALineForEachRunAtALowRate) {
  runs(300, 1s);
  EXPECT_EQ(lines_.size(), 300u);
}

TEST_F(JobLog, SummarisesSuccessesAtAHighRateAndKeepsFailures) {
  runs(1000, 1ms);
  EXPECT_EQ(lines_.size(), JobRecord::kMostLines);
  lines_.clear();
  runs(1, 1ms, JobOutcome::failed);
  record_.summarise(now_ + JobRecord::kPeriod);
  EXPECT_THAT(
      lines_,
      ElementsAre(EndsWith("2 ms: failed (run r1)"),
                  "job report had 950 more runs that were ok: mean 2.00 ms, longest 2.00 ms"));
}

}  // namespace
}  // namespace tidepool::service
