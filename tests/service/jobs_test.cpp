#include "service/jobs/jobs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "core/log.h"
#include "service/jobs/job_problems.h"
#include "service/runs/live_run.h"
#include "tests/child/running.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using Status = Reply::Status;

config::JobSettings child_job(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), core::to_utf8(child::program()));
  return {.command = std::move(arguments)};
}

Reply run(const config::JobSettings& job, std::string_view input = {}, bool as_data = false,
          const std::stop_token& stop = {}) {
  const AppSettings app;
  Job one(job, false, std::make_shared<JobRecord>("report"), [] {});
  const LiveRun::Listener nobody;
  LiveRun live({.id = "r1", .caller = "excel", .peer = "127.0.0.1:5"}, nobody);
  std::string line;
  auto [attempt, output] =
      live.execute(one, {}, input_of({input, {}, stop, app, as_data}, line), {}, stop);
  return reply_to(live.id(), attempt, std::move(output));
}

TEST(Job, AddsALineFeedOnlyToALineOfInput) {
  const Reply reply = run(child_job({"cat"}), "text");
  EXPECT_EQ(reply.status, Status::data);
  EXPECT_EQ(reply.text, "text\n");
  EXPECT_EQ(run(child_job({"cat"}), "a\r\nb", true).text, "a\r\nb");
  EXPECT_EQ(run(child_job({"cat"})).text, "");
}

TEST(Job, FailsWithTheCodeAndStandardErrorOnOneLine) {
  const Reply reply = run(child_job({"fail", "3"}), "first\r\nsecond\r\n", true);
  EXPECT_EQ(reply.status, Status::failed);
  EXPECT_EQ(reply.text, "exit code 3: first\\nsecond");
  EXPECT_EQ(run(child_job({"fail", "3"})).text, "exit code 3");
}

TEST(Job, KeepsOnlyWholeCharactersFromTheEndOfStandardError) {
  std::string noise;
  for (int i = 0; i < 100'000; ++i) noise += "\xE4\xBD\x9C";
  const Reply reply = run(child_job({"fail", "1"}), noise + "end", true);
  EXPECT_THAT(reply.text, AllOf(StartsWith("exit code 1: \xE4\xBD\x9C"), EndsWith("end")));
  EXPECT_LT(reply.text.size(), 1100u);
}

TEST(Job, NamesACrash) {
  EXPECT_THAT(run(child_job({"crash"})).text,
              testing::AnyOf("killed by signal 9", "exit code 0xC0000005"));
}

TEST(Job, AllowsOutputUpToTheLimitAndAnyAmountOfStandardError) {
  auto job = child_job({"write", "200000", "1000"});
  job.max_output_bytes = 1000;
  EXPECT_EQ(run(job).text, std::string(1000, 'o'));
  job.max_output_bytes = 999;
  const Reply reply = run(job);
  EXPECT_EQ(reply.status, Status::interrupted);
  EXPECT_THAT(reply.text, HasSubstr("max_output_bytes (999)"));
}

TEST(Job, TimesOut) {
  auto job = child_job({"hang"});
  job.timeout = 50ms;
  const Reply reply = run(job);
  EXPECT_EQ(reply.status, Status::interrupted);
  EXPECT_THAT(reply.text, HasSubstr("timeout_ms (50)"));
}

TEST(Job, AStopKillsTheTree) {
  const child::Grandchild grandchild;
  std::stop_source stop;
  auto reply = std::async(std::launch::async, [&] {
    return run(child_job({"tree", grandchild.pid_file(), "hang"}), "", false, stop.get_token());
  });
  EXPECT_TRUE(grandchild.starts());
  stop.request_stop();
  EXPECT_EQ(reply.get().status, Status::interrupted);
  EXPECT_TRUE(grandchild.dies());
}

TEST(Job, FollowsItsPoolsPriority) {
  config::Settings settings;
  settings.pools[config::kDefaultPool].priority = Priority::low;
  settings.jobs["report"] = child_job({"priority"});
  Jobs jobs;
  const LiveRun::Listener nobody;
  EXPECT_EQ(
      LiveRun({}, nobody).execute(*jobs.prepare(settings).at("report"), {}, {}, {}, {}).output,
      "low");
}

TEST(Job, FailsWhenItsProgramIsMissing) {
  const Reply reply = run({.command = {"no-such-program"}});
  EXPECT_EQ(reply.status, Status::failed);
  EXPECT_THAT(reply.text, HasSubstr("no-such-program"));
}

TEST(Job, LogsTheRunButNotItsInput) {
  std::vector<std::string> lines;
  log::set_level(log::Level::info);
  log::set_writer([&](log::Level, std::string_view line) { lines.emplace_back(line); });
  run(child_job({"cat"}), "secret");
  run(child_job({"fail", "3"}), "secret");
  log::set_writer(nullptr);
  const auto a_run =
      AllOf(StartsWith("job report for 127.0.0.1:5 took "), Not(HasSubstr("secret")));
  EXPECT_THAT(lines,
              ElementsAre(AllOf(a_run, EndsWith(" ms: ok (run r1, key excel)")),
                          AllOf(a_run, EndsWith(" ms: failed, exit code 3 (run r1, key excel)"))));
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
