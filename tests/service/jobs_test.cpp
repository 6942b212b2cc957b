#include "service/jobs/jobs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "service/jobs/job_problems.h"
#include "tests/child/running.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using End = JobResult::End;

config::JobSettings child_job(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), core::to_utf8(child::program()));
  return {.command = std::move(arguments)};
}

// One call, and all that came of it.
struct Called final : RunWatcher {
  void wrote_output(std::string_view bytes) override { output += bytes; }
  void wrote_errors(std::string_view bytes) override {
    errors += bytes;
    has_errors = true;
  }
  void cut_short(const JobResult& early) override { cut = early.failure.in_full(); }

  Called(const config::JobSettings& settings, std::string_view input) {
    run(settings, {.input = {.bytes = input, .size = input.size()}});
  }
  Called() = default;

  void run(const config::JobSettings& settings, JobCall call) {
    call.watcher = this;
    result = Job(settings, false, std::make_shared<JobRecord>("report"), [] {}).run(call);
    error = result.failure.in_full();
  }

  JobResult result;
  std::string error, output, errors, cut;
  std::atomic<bool> has_errors{false};
};

TEST(Job, StreamsAnInputFromItsFile) {
  const child::Folder folder;
  std::string input;
  for (int i = 0; input.size() < 900'000; ++i) input += std::to_string(i) + "\r\n";
  std::ofstream(folder.path / "input", std::ios::binary) << input;
  Called called;
  called.run(child_job({"cat"}), {.input = {.file = folder.path / "input", .size = input.size()}});
  EXPECT_TRUE(called.result.succeeded());
  EXPECT_TRUE(called.output == input);
  EXPECT_TRUE(Called(child_job({"cat"}), input).output == input);
}

TEST(Job, FailsWithTheCodeAndStandardErrorOnOneLine) {
  const Called called(child_job({"say", "unseen", "fail", "3"}), "first\r\nsecond\r\n");
  EXPECT_EQ(called.result.exit_code, 3);
  EXPECT_EQ(called.error, "exit code 3: first\\nsecond");
  EXPECT_EQ(Called(child_job({"fail", "3"}), "").error, "exit code 3");
}

TEST(Job, FailsWithItsOutputIfItWroteNoErrors) {
  EXPECT_EQ(Called(child_job({"say", "why\n", "fail", "2"}), "").error, "exit code 2: why");
}

TEST(Job, MasksSecretsInItsErrorsButNotInItsOutput) {
  auto job = child_job({"say", "it is hunter2", "fail", "1"});
  job.secrets = {"hunter2"};
  const Called called(job, "not hunter2, but hunt");
  EXPECT_EQ(called.output, "it is hunter2");
  EXPECT_EQ(called.errors, "not (hidden), but hunt");
  EXPECT_EQ(called.error, "exit code 1: not (hidden), but hunt");
  EXPECT_EQ(Called(job, "").error, "exit code 1: it is (hidden)");
}

TEST(Job, KeepsOnlyWholeCharactersFromTheEndOfStandardError) {
  std::string noise;
  for (int i = 0; i < 100'000; ++i) noise += "\xE4\xBD\x9C";
  const Called called(child_job({"fail", "1"}), noise + "end");
  EXPECT_THAT(called.error, AllOf(StartsWith("exit code 1: \xE4\xBD\x9C"), EndsWith("end")));
  EXPECT_LT(called.error.size(), 1100u);
}

TEST(Job, NamesACrash) {
  EXPECT_THAT(Called(child_job({"crash"}), "").error,
              testing::AnyOf("killed by signal 9", "exit code 0xC0000005"));
}

TEST(Job, AllowsOutputUpToTheLimitAndAnyAmountOfStandardError) {
  auto job = child_job({"write", "200000", "1000"});
  job.max_output_bytes = 1000;
  EXPECT_EQ(Called(job, "").output, std::string(1000, 'o'));
  job.max_output_bytes = 999;
  const Called called(job, "");
  EXPECT_EQ(called.result.end, End::over_limit);
  EXPECT_EQ(called.output.size(), 999u);
  EXPECT_THAT(called.error, HasSubstr("max_output_bytes (999)"));
}

TEST(Job, SaysAtItsTimeLimitWhatItWroteAndThenHasItsGrace) {
  auto job = child_job({"trap", "1000"});
  job.grace = 60s;
  // A busy machine may need longer to start the program.
  for (job.timeout = 200ms; job.timeout < 30s; job.timeout *= 4) {
    const Called called(job, "");
    ASSERT_EQ(called.result.end, End::over_limit);
    if (!called.cut.ends_with("waiting")) continue;
    EXPECT_EQ(called.cut,
              "the job ran for timeout_ms (" + std::to_string(job.timeout.count()) + "): waiting");
    EXPECT_EQ(called.error, called.cut);
    EXPECT_EQ(called.output, "interrupted");
    return;
  }
  FAIL() << "no failure quoted standard error";
}

TEST(Job, AStopAsksFirstAndKillsAfterTheGrace) {
  auto job = child_job({"trap", "100000"});
  job.grace = 3s;
  std::stop_source stop;
  Called called;
  auto done = std::async(std::launch::async, [&] { called.run(job, {.stop = stop.get_token()}); });
  EXPECT_TRUE(child::eventually([&] { return called.has_errors.load(); }));
  stop.request_stop();
  ASSERT_EQ(done.wait_for(30s), std::future_status::ready);
  EXPECT_EQ(called.result.end, End::stopped);
  EXPECT_EQ(called.output, "interrupted");
}

TEST(Job, AKillEndsTheTreeWithNoGrace) {
  const child::Grandchild grandchild;
  auto job = child_job({"tree", grandchild.pid_file(), "trap", "100000"});
  job.grace = 100s;
  std::stop_source kill;
  Called called;
  auto done = std::async(std::launch::async, [&] { called.run(job, {.kill = kill.get_token()}); });
  EXPECT_TRUE(grandchild.starts());
  kill.request_stop();
  ASSERT_EQ(done.wait_for(30s), std::future_status::ready);
  EXPECT_EQ(called.result.end, End::stopped);
  EXPECT_EQ(called.output, "");
  EXPECT_TRUE(grandchild.dies());
}

TEST(Job, FollowsItsPoolsPriority) {
  config::Settings settings;
  settings.pools[config::kDefaultPool].priority = Priority::low;
  settings.jobs["report"] = child_job({"priority"});
  Jobs jobs;
  Called called;
  jobs.prepare(settings).at("report")->run({.watcher = &called});
  EXPECT_EQ(called.output, "low");
}

TEST(Job, TellsApartTheWaysOfNotStarting) {
  const Called missing({.command = {"no-such-program"}}, "");
  EXPECT_EQ(missing.result.end, End::cannot_start);
  EXPECT_THAT(missing.error, HasSubstr("no-such-program"));

  auto job = child_job({"write", "3", "0"});
  job.warm = config::Warm::custom;
  const Called failed(job, "");
  EXPECT_EQ(failed.result.end, End::start_failed);
  EXPECT_THAT(failed.error, EndsWith(": exit code 0: eee"));

  job.refusal = "it is unsafe";
  const Called refused(job, "");
  EXPECT_EQ(refused.result.end, End::cannot_start);
  EXPECT_EQ(refused.error, "cannot start the job: it is unsafe");
}

class JobProblems : public testing::Test {
 protected:
  std::vector<std::string> of(config::JobSettings job) const {
    if (job.cwd.empty()) job.cwd = folder_.path;
    config::Settings settings;
    settings.jobs["report"] = std::move(job);
    return job_problems(settings);
  }

  std::string create(const char* name) const {
    std::ofstream(folder_.path / name) << "text";
    return core::to_utf8(folder_.path / name);
  }

  child::Folder folder_;
};

TEST_F(JobProblems, NoneForAProgram) { EXPECT_THAT(of(child_job({"cat"})), IsEmpty()); }

TEST_F(JobProblems, NameAMissingProgram) {
  EXPECT_THAT(of({{"absent"}}),
              ElementsAre(StartsWith("jobs.report: the program absent is not on PATH")));
  EXPECT_THAT(of({{core::to_utf8(folder_.path / "absent")}}), ElementsAre(HasSubstr("not found")));
  EXPECT_THAT(of({{"sort -r"}}), ElementsAre(HasSubstr("a string of its own")));
}

TEST_F(JobProblems, ShowHowToRunAScript) {
  EXPECT_THAT(of({{create("a.PS1"), "-Fast"}}),
              ElementsAre(AllOf(HasSubstr(R"("-ExecutionPolicy", "Bypass", "-File", ")"),
                                EndsWith(R"(a.PS1", "-Fast"])"))));
  EXPECT_THAT(of({{create("a.cmd")}}), ElementsAre(HasSubstr(R"(["cmd.exe", "/d", "/c")")));
  EXPECT_THAT(of({{create("a.py")}}), ElementsAre(HasSubstr("interpreter")));
}

TEST_F(JobProblems, NameAMissingPowerShellScript) {
  const auto job = child_job({"-File", "a.ps1"});
  EXPECT_THAT(of(job), ElementsAre(HasSubstr("a.ps1 was not found")));
  create("a.ps1");
  EXPECT_THAT(of(job), IsEmpty());
}

TEST_F(JobProblems, NameAMissingFolder) {
  auto job = child_job({"cat"});
  job.cwd = folder_.path / "absent";
  EXPECT_THAT(of(job), ElementsAre(HasSubstr("\"cwd\"")));
}

}  // namespace
}  // namespace tidepool::service
