#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/document.h"
#include "core/text.h"
#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Cases = std::vector<std::pair<std::string, std::string>>;

// A config whose job "a" has these keys.
std::string config_with(const std::string& keys, const std::string& command = R"("python", "a.py")",
                        const std::string& other_jobs = "") {
  return R"({"listeners": [{"protocol": "api"}], "jobs": {"a": {"command": [)" + command + "], " +
         keys + "}" + other_jobs + "}}";
}

std::string with_param(const std::string& keys) { return R"("params": {"x": {)" + keys + "}}"; }

Param param_from(const std::string& keys) {
  return parsed(config_with(with_param(keys))).jobs.at("a").params.at("x");
}

TEST(JobKeys, ANumberIsFiniteAndNeverLooksLikeAnOption) {
  const Param number = param_from(R"("type": "number", "min": -2000, "max": 1e3)");
  for (const auto& [given, passed] :
       Cases{{"-0.5", "-0.5"}, {"1e3", "1e3"}, {"-1e3", "-1000"}, {".5", "0.5"}, {"010", "10"}}) {
    EXPECT_EQ(number.accept(given), passed);
  }
  for (const char* given : {"", "1,5", "nan", "inf", "0x10", "1000.5", "1e999", " 1"}) {
    EXPECT_EQ(number.accept(given), std::nullopt) << given;
  }
}

TEST(JobKeys, ADateIsADayOfTheCalendarInOneSpelling) {
  const Param date = param_from(R"("type": "date")");
  EXPECT_EQ(date.accept("2028-02-29"), "2028-02-29");
  for (const char* given : {"2026-02-29", "2026-3-2", "02/03/2026", "2026-03-02T00:00", "today"}) {
    EXPECT_EQ(date.accept(given), std::nullopt) << given;
  }
}

TEST(JobKeys, ADefaultIsWrittenAsAnyOtherValueOfItsType) {
  EXPECT_EQ(param_from(R"("type": "integer", "default": 5.0)").default_value, "5");
  EXPECT_EQ(param_from(R"("type": "integer", "choices": [5.0], "default": 5)").default_value, "5");
  EXPECT_THAT(param_from(R"("list": true, "default": ["a", 2])").defaults(), ElementsAre("a", "2"));
  EXPECT_THAT(param_from(R"("list": true, "default": "a")").defaults(), ElementsAre("a"));
}

TEST(JobKeys, KeysThatDisagreeAreRefusedWithTheFix) {
  for (const auto& [keys, advice] : Cases{
           {with_param(R"("type": "integer", "default": 5.5)"), "is not a whole number"},
           {with_param(R"("type": "date", "min": 1)"), "only an integer has bounds"},
           {with_param(R"("secret": true, "default": "a")"), "has no default"},
           {with_param(R"("type": "file", "choices": ["a"])"), "has no \"choices\""},
           {with_param(R"("type": "flag", "list": true)"), "cannot be a list"},
           {with_param(R"("type": "file", "secret": true)"), "cannot be a secret"},
           {with_param(R"("type": "file")") + R"(, "stdin": true)", "reads no input"},
           {R"("reply": "../a")", "inside {@out}"},
           {R"("reply": "C:/a")", "inside {@out}"},
           {R"("reply": "a", "history": false)", "always has history"},
           {R"("cwd": "{@out}/a")", "write \"{@out}\" alone"},
           {R"("exit_codes": {"0": 404})", "above 0"},
           {R"("exit_codes": {"4": 401})", "other than 401"},
           {R"("exit_codes": {"4": 500})", "400 to 499"},
           {R"("objects": "json")", "only a PowerShell script"},
           {R"("preload": ["csv"])", "add \"warm\""},
           {R"x("function": "f()")x", "not the name of a function"},
           {R"("env": {"A": {"file": "nowhere"}})", "cannot read"},
       }) {
    EXPECT_THAT(refusal(config_with(keys)), HasSubstr(advice)) << keys;
  }
}

TEST(JobKeys, AReplyFileImpliesItsFolderItsTypeAndHistory) {
  const JobSettings job = parsed(config_with(R"("reply": "{@out}/Chart.PNG")")).jobs.at("a");
  EXPECT_EQ(job.reply, "Chart.PNG");
  EXPECT_EQ(job.content_type, "image/png");
  EXPECT_TRUE(job.has_out_folder && job.history);
}

TEST(JobKeys, AWordOneSlipFromAPlaceholderIsWarnedOf) {
  const auto warnings = [](const std::string& word) {
    return parsed(config_with(R"("params": {"region": {}})", R"("a", ")" + word + '"')).warnings;
  };
  for (const char* word : {"{regoin}", "--in={regions}", "{egion}", "{Rexion}"}) {
    EXPECT_THAT(warnings(word), ElementsAre(HasSubstr("did you mean {region}?"))) << word;
  }
  EXPECT_THAT(warnings("{out}/a"), ElementsAre(HasSubstr("did you mean {@out}?")));
  for (const char* word : {"{REGION}", "{}", "{print $1}", "${regions}", "{reg}"}) {
    EXPECT_THAT(warnings(word), IsEmpty()) << word;
  }
}

TEST(JobKeys, AScheduleThatCouldNotRunIsRefused) {
  const std::string needs_x = with_param(R"("type": "integer")") + R"(, "schedule": )";
  for (const auto& [keys, advice] : Cases{
           {R"("schedule": "0 2 * *")", "five fields"},
           {R"("schedule": "@daily")", "five fields"},
           {R"("schedule": "60 2 * * *")", "the minute cannot be \"60\""},
           {R"("schedule": "0 2 * * mo")", "a name such as mon"},
           {R"("schedule": "*/0 * * * *")", "the step"},
           {R"("schedule": "0 22-5 * * *")", "runs backwards"},
           {R"("schedule": "0 2, * * *")", "the hour cannot be"},
           {R"("schedule": "0 0 30 feb *")", "can never fire"},
           {R"("schedule": "0 0 31 4,6 *")", "can never fire"},
           {R"("schedule": ["0 2 * * *", "0 2 * * *"])", "repeated"},
           {needs_x + R"("0 2 * * *")", "the param \"x\" is required"},
           {needs_x + R"([{"cron": "0 2 * * *", "params": {"x": "a"}}])", "not a whole number"},
           {needs_x + R"([{"cron": "0 2 * * *", "params": {"x": 1, "y": 1}}])", "unknown key"},
       }) {
    EXPECT_THAT(refusal(config_with(keys)), HasSubstr(advice)) << keys;
  }
  const std::string leap_day = needs_x + R"([{"cron": "0 0 29 2 *", "params": {"X": 5.0}}])";
  EXPECT_THAT(parsed(config_with(leap_day)).jobs.at("a").schedules,
              ElementsAre(Schedule{"0 0 29 2 *", "x=5"}));
}

TEST(JobKeys, OnFailureNamesAJobThatCanTakeTheFailedRun) {
  const auto refusal_with = [](const std::string& keys_of_b) {
    return refusal(config_with(R"("on_failure": "B")", R"("a")",
                               R"(, "b": {"command": ["b"], )" + keys_of_b + "}"));
  };
  EXPECT_EQ(refusal_with(with_param(R"("default": "a")")), "");
  EXPECT_THAT(refusal_with(with_param("")), HasSubstr("requires the param \"x\""));
  EXPECT_THAT(refusal_with(R"("stdin": false)"), HasSubstr("gets the failed run as its input"));
  EXPECT_THAT(refusal(config_with(R"("on_failure": "b")")), HasSubstr("there is no job \"b\""));
}

TEST(JobKeys, AParamInTheCodeOfALaterInterpreterRefusesThatJobAlone) {
  const auto refusal_of_job = [](const std::string& command) {
    return parsed(config_with(with_param(""), command)).jobs.at("a").refusal;
  };
  for (const char* command : {R"("sudo", "-u", "mysql", "sh", "-c", "echo {x}")",
                              R"("python", "retry.py", "bash", "-c", "echo {x}")",
                              R"("flock", "lock", "pwsh", "-Command", "Get-Item {x}")"}) {
    EXPECT_THAT(refusal_of_job(command), HasSubstr("free text inside code")) << command;
  }
  for (const char* command : {R"("python", "load.py", "sqlite", "a.db", "{x}")",
                              R"("python", "-m", "tool", "sed", "{x}")",
                              R"("sudo", "-u", "mysql", "sh", "dump.sh", "{x}")"}) {
    EXPECT_EQ(refusal_of_job(command), "") << command;
  }
}

TEST(JobKeys, WhatCheckPrintsReadsBackTheSame) {
  const Settings settings = parsed(config_with(
      R"("params": {"x": {"type": "number", "list": true, "min": -0.5, "default": [1, 2.5]},
                    "y": {"type": "file", "required": false}},
         "function": "f", "preload": ["csv"], "reply": "a.csv", "exit_codes": {"4": 404},
         "max_input_bytes": 5, "grace_ms": 0, "on_failure": "b",
         "schedule": [{"cron": "0 2 * * *", "params": {"x": [3, 4]}}])",
      R"("python", "{@here}/a.py")", R"(, "b": {"command": ["b"], "cwd": "{@out}"})"));
  EXPECT_EQ(parsed(to_json(settings)).jobs, settings.jobs);
}

TEST(PlainConfig, TakesTheLogsOwnWordAndAdvisesOnTcpAndPorts) {
  EXPECT_EQ(parsed(R"({"log": {"level": "Warning"}})").log.level, log::Level::warn);
  EXPECT_THAT(refusal(R"({"listeners": [{"protocol": "tcp"}]})"), HasSubstr("use \"work\""));
  const std::string misplaced = refusal(R"({"port": 7008})");
  EXPECT_THAT(misplaced, HasSubstr(R"("listeners": [{ "protocol": "work", "port": 7008 }])"));
  EXPECT_THAT(misplaced, testing::Not(HasSubstr("did you mean")));
}

TEST(ReleasedConfig, TheFilesThatReleasesInstalledStillMeanTheDefaults) {
  for (const char* release : {"0.1.0", "0.2.0"}) {
    const std::string file = TIDEPOOL_SOURCE_DIR "/tests/fixtures/config-" + std::string(release);
    EXPECT_EQ(parsed(read_document(core::path_from_utf8(file + ".json"))), defaults(folder()));
  }
}

TEST(ReleasedConfig, WordsThatHaveSinceGainedAMeaningAreStillAccepted) {
  const Settings settings = parsed(R"({
    "auth": {"keys": {"schedule": {"jobs": ["*"], "sha256":
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}}},
    "jobs": {"on_failure": {
        "command": ["python", "a.py", "{out}", "{here}", "{file}", "{dates}", "{}"],
        "params": {"file": {"default": 5.0}, "secret": {"required": false}, "date": {},
                   "list": {"type": "integer", "choices": ["007"], "default": "007"}},
        "env": {"file": "a", "A": 1.50}, "warm": "python", "webhook": null}}})");
  const JobSettings& job = settings.jobs.at("on_failure");
  EXPECT_EQ(job.params.at("file").default_value, "5.0");
  EXPECT_EQ(job.params.at("list").default_value, "007");
  EXPECT_EQ(job.env.at("A"), "1.50");
  EXPECT_TRUE(job.refusal.empty() && !job.history && !job.reads_stdin && job.max_runs == 0);
}

}  // namespace
}  // namespace tidepool::config
