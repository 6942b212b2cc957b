#include "config/job_catalog.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "core/text.h"
#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class JobFolder : public testing::Test {
 protected:
  ~JobFolder() override {
    std::error_code ignored;
    std::filesystem::remove_all(site_, ignored);
  }

  void save(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(jobs_);
    std::ofstream(jobs_ / name, std::ios::binary) << text;
  }

  // `keys` are the config's own, each with a comma after it.
  Settings read(const std::string& keys = "") {
    Settings settings =
        parse('{' + keys + R"("job_folder": "jobs"})", site_ / "tidepool.json", kVerbs);
    catalog_.add_to(settings, kVerbs, now_);
    return settings;
  }

  const std::filesystem::path site_ = std::filesystem::temp_directory_path() /
                                      ("tidepool-jobs-" + std::to_string(std::random_device()()));
  const std::filesystem::path jobs_ = site_ / "jobs";
  JobCatalog catalog_;
  core::Instant now_;
};

TEST_F(JobFolder, EachFileIsAJobWhosePathsStartFromTheFolder) {
  EXPECT_THAT(read().job_file_problems, IsEmpty());
  save("Report.JOB.json", "\xEF\xBB\xBF// A comment.\r\n{\"command\": [\"./a\", \"{@here}\"]}");
  for (const char* other : {".#report.job.json", "report.job.json~", "data.json"}) save(other, "?");
  const Settings settings = read();
  EXPECT_THAT(settings.job_file_problems, IsEmpty());
  ASSERT_EQ(settings.jobs.size(), 1U);
  const JobSettings& job = settings.jobs.at("report");
  EXPECT_EQ(job.cwd, jobs_);
  EXPECT_THAT(job.command, ElementsAre(core::to_utf8(jobs_ / "a"), core::to_utf8(jobs_)));
}

TEST_F(JobFolder, AMistakeIsOneJobsAloneAndItsLastGoodVersionStays) {
  save("a.job.json", R"({"command": ["first"]})");
  read();
  save("a.job.json", "{\n\"comand\": []}");
  save("b.job.json", R"({"command": ["b"]})");
  save("c.job.json", "");
  const Settings settings = read();
  EXPECT_THAT(settings.jobs.at("a").command, ElementsAre("first"));
  EXPECT_TRUE(settings.jobs.contains("b"));
  EXPECT_THAT(settings.missing_jobs, ElementsAre("c"));
  const std::vector<JobFileProblem>& problems = settings.job_file_problems;
  ASSERT_EQ(problems.size(), 2U);
  EXPECT_THAT(problems[0].error, HasSubstr("a.job.json, line 2"));
  EXPECT_TRUE(problems[0].keeps_old_version && !problems[1].keeps_old_version);
  EXPECT_THAT(problems[1].error, testing::Not(HasSubstr("defaults")));
}

TEST_F(JobFolder, AFileThatHasGoneIsAwaitedForAMinute) {
  save("a.job.json", R"({"command": ["a"]})");
  read();
  std::filesystem::remove_all(jobs_);
  EXPECT_THAT(read().jobs, IsEmpty());
  EXPECT_EQ(catalog_.next_change(), now_ + 60s);
  now_ += 59s;
  EXPECT_THAT(read().missing_jobs, ElementsAre("a"));
  now_ += 1s;
  EXPECT_THAT(read().missing_jobs, IsEmpty());
  EXPECT_EQ(catalog_.next_change(), core::Instant::max());
}

TEST_F(JobFolder, TheConfigsJobWinsAName) {
  save("a.job.json", R"({"command": ["file"]})");
  const Settings settings = read(R"("jobs": {"A": {"command": ["config"]}},)");
  EXPECT_THAT(settings.jobs.at("a").command, ElementsAre("config"));
  EXPECT_THAT(settings.job_file_problems.at(0).error, HasSubstr("the config defines the job"));
}

TEST_F(JobFolder, NoVersionOfAJobIsOfferedBeyondLoopbackWithoutASecret) {
  save("a.job.json", R"({"command": ["a"]})");
  const std::string open = R"("listeners": [{"protocol": "api", "address": "*"}],)";
  EXPECT_TRUE(read(open + R"("auth": {"token": "t"},)").jobs.contains("a"));
  const Settings settings = read(open);
  EXPECT_THAT(settings.jobs, IsEmpty());
  EXPECT_THAT(settings.job_file_problems.at(0).error, HasSubstr("is not loopback"));
}

TEST_F(JobFolder, ANameThatLeadsNowhereOrIntoAChainIsAWarning) {
  save("a.job.json", R"({"command": ["a"], "on_failure": "a"})");
  save("b.job.json", R"({"command": ["b"], "on_failure": "c"})");
  EXPECT_THAT(read(R"("auth": {"keys": {"k": {"jobs": ["a", "d"], "sha256": ")" +
                   std::string(64, '1') + "\"}}},")
                  .warnings,
              ElementsAre(HasSubstr("there is no job \"d\""), HasSubstr("never starts another"),
                          HasSubstr("there is no job \"c\"")));
}

TEST_F(JobFolder, ASecretFromAFileLosesOneLineEndAndIsNeverPrinted) {
  save("a.job.json", R"({"command": ["a"], "env": {"DB": {"file": "db"}},
      "webhook": {"secret": {"file": "hook"}}, "params": {"pin": {"secret": true}},
      "schedule": [{"cron": "0 2 * * *", "params": {"pin": {"file": "pin"}}}]})");
  const Settings before = read();
  EXPECT_THAT(catalog_.secret_files(), ElementsAre(jobs_ / "db"));
  save("db", "\xEF\xBB\xBFsesame 1\n\r\n");
  for (const std::string name : {"hook", "pin", "token"}) save(name, "sesame " + name + '\n');
  const Settings settings = read(R"("auth": {"token": {"file": "jobs/token"}},)");
  EXPECT_EQ(settings.token, "sesame token");
  EXPECT_EQ(settings.jobs.at("a").env.at("DB"), "sesame 1\n");

  std::vector<std::string> printed = describe_changes(before, settings);
  save("pin", "sesame 2");
  for (const std::string& change : describe_changes(settings, read())) printed.push_back(change);
  printed.push_back(to_json(settings));
  EXPECT_THAT(printed, testing::Each(testing::Not(HasSubstr("sesame"))));
}

}  // namespace
}  // namespace tidepool::config
