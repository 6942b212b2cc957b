#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "config/shipped.h"
#include "core/text.h"
#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Config, TheShippedFileAddsAnApiListenerAndAJobFolderToTheDefaults) {
  EXPECT_EQ(parsed("{}"), defaults(folder()));
  Settings shipped = defaults(folder());
  shipped.listeners.push_back({net::Protocol::api, "localhost", 7011});
  shipped.job_folder = folder() / "jobs";
  EXPECT_EQ(parsed(default_config_text()), shipped);
  EXPECT_EQ(parsed("{}").log.path, folder() / "logs" / "tidepool.log");
}

TEST(Config, LetterCaseAndNumberSpellingDoNotMatter) {
  EXPECT_EQ(parsed("\xEF\xBB\xBF// note\r\n"
                   R"({"Listeners": [{"PROTOCOL": "Echo", "Address": "LocalHost", "port": "81"}],
                       "Pools": {"Slow": {"Max_Queue": 7.0, "max_wait_ms": 1e3}}, /* note */
                       "routes": {"sleep": "SLOW"}, "log": {"level": " Debug "}})"),
            parsed(R"({"listeners": [{"protocol": "echo", "port": 81}],
                       "pools": {"slow": {"max_queue": 7, "max_wait_ms": 1000}},
                       "routes": {"SLEEP": "slow"}, "log": {"level": "debug"}})"));
}

TEST(Config, ADefaultBoundGivesWayToTheOneThatIsSet) {
  const auto pools =
      parsed(R"({"pools": {"a": {"max_workers": 1}, "b": {"min_workers": 600}}})").pools;
  EXPECT_EQ(pools.at("a").min_workers, 1U);
  EXPECT_EQ(pools.at("b").max_workers, 600U);
  EXPECT_EQ(pools.at("default"), PoolOptions{});
}

TEST(Config, IoThreadsSuitTheMachineUnlessSet) {
  EXPECT_EQ(parsed("{}").limits.io_threads, 0U);
  EXPECT_EQ(parsed(R"({"limits": {"io_threads": 64}})").limits.io_threads, 64U);
  EXPECT_THAT(refusal(R"({"limits": {"io_threads": 65}})"), HasSubstr("from 0 to 64"));
}

TEST(Config, JobPathsStartFromTheConfigsFolder) {
  const auto jobs = parsed(R"({"pools": {"p": {}}, "routes": {"RUN": "p"}, "jobs": {
      "A": {"command": ["bin/../a", "x/y", "\t"], "cwd": "w", "env": {"v": "1", "V": 2}},
      "b": {"command": ["sort"], "pool": "default", "timeout_ms": 5}}})")
                        .jobs;
  EXPECT_THAT(jobs.at("a").command, ElementsAre(core::to_utf8(folder() / "a"), "x/y", "\t"));
  EXPECT_EQ(jobs.at("a").cwd, folder() / "w");
  EXPECT_EQ(jobs.at("a").env, (std::map<std::string, std::string>{{"v", "1"}, {"V", "2"}}));
  EXPECT_EQ(jobs.at("a").pool, "p");
  EXPECT_THAT(jobs.at("b").command, ElementsAre("sort"));
  EXPECT_EQ(jobs.at("b").cwd, folder());
  EXPECT_EQ(jobs.at("b").pool, "default");
  EXPECT_EQ(jobs.at("b").timeout, 5ms);
}

TEST(Config, TheAppSectionIsPassedOn) {
  const auto app = parsed(R"({"app": {"Db": {"n": 1.50}, "db": ["a", true, null]}})").app;
  EXPECT_EQ(app.json, R"({"Db":{"n":1.50},"db":["a",true,null]})");
  EXPECT_EQ(app.text("Db.n"), "1.50");
  EXPECT_EQ(app.text("db.1"), "true");
  EXPECT_EQ(app.text("db.2", "absent"), "absent");
}

TEST(Config, RefusalsNameTheFileThePlaceAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty; write {}"},
      {"[]", "must be an object"},
      {"{\n\"log\": {", "line 2, column 9: the file ends too early"},
      {"{} {}", "text follows"},
      {"{}\0x"s, "save the file as UTF-8"},
      {"{\"log\": {\"path\": \"caf\xE9.log\"}}", "save the file as UTF-8"},
      {"{\"log\": {},\n}", "line 2, column 1: a comma comes before"},
      {R"({"app": {"a": [1,]}})", "trailing comma"},
      {R"({"log": {} "app": {}})", "expected a comma"},
      {R"({"log" {}})", "colon"},
      {"{'log': {}}", "straight double quotes"},
      {R"({"app": {"a": 1e999}})", "too large"},
      {"{\"app\":" + std::string(32, '['), "nested over 32"},
      {"{}" + std::string(1 << 20, ' '), "over 1 MiB"},
      {R"({"log": {"path": "C:\logs"}})", "backslash"},
      {R"({"log": {"path": "C:\new\temp"}})", "log.path: this path holds a control character"},
      {R"({"log": {"path": "C:\users"}})", "backslash"},
      {"{\"log\": {\"path\": \"C:\\\"\n}}", "backslash"},
      {R"({"log": {"path": "logs/"}})", "add a file name"},
      {R"({"jobs": {"a": {"command": ["x", "C:\new"]}}})", "backslash"},
      {R"({"jobs": {"a": {"command": ["x", "jobs\report.ps1"]}}})", "backslash"},
      {"{\"pools\": {\"a\":\n{\"max_wrokers\": 1\n}}}",
       R"(line 2: pools.a.max_wrokers: unknown key "max_wrokers"; did you mean "max_workers"?)"},
      {R"({"max_workers": 1})", "belongs in a pool"},
      {R"({"log": {}, "LOG": {}})", "LOG: this key is repeated"},
      {R"({"app": {"a": {"b": 1, "b": 2}}})", "app.a.b: this key is repeated"},
      {R"({"log": {"level": "wran"}})", R"(did you mean "warn"?)"},
      {R"({"listeners": [{"port": 70000}]})", "listeners[0].port: must be a whole number from 0"},
      {R"({"listeners": [{"port": "7129-7100"}]})", R"(listeners[0].port: "7129-7100" runs back)"},
      {R"({"listeners": [{"port": [1, 2]}]})", "write a list as text"},
      {R"({"listeners": [{"port": "1-10001"}]})", "up to 10000 ports"},
      {R"({"listeners": [{"port": "1-9"}, {"port": "5,20"}]})", "port 5 is already in use"},
      {R"({"listeners": [{"tls": {}}]})", "name the certificate's file"},
      {R"({"listeners": [{"protocol": "udp-echo", "tls": {}}]})", "take TLS"},
      {R"({"listeners": [{"port": 1.5}]})", "whole number"},
      {R"({"listeners": [{"port": true}]})", "whole number"},
      {R"({"limits": {"max_connections": "10.000"}})", "whole number"},
      {R"({"listeners": []})", "add a listener"},
      {R"({"listeners": [{"address": "example.org"}]})", "numeric address"},
      {R"({"listeners": [{"allow": ["10.0.0.0/33"]}]})", "allow[0]"},
      {R"({"listeners": [{"verbs": ["PING", "EKHO"]}]})", R"(did you mean "ECHO"?)"},
      {R"({"listeners": [{"protocol": "echo", "verbs": []}]})", "only a work listener"},
      {R"({"listeners": [{"protocol": "http", "proxy_protocol": {}}]})", "only echo and work"},
      {R"({"listeners": [{"proxy_protocol": {}}]})", "name the proxies"},
      {R"({"listeners": [{"address": "*"}, {"address": "::1"}]})", "7008 is already in use"},
      {R"({"pools": {"a": {"min_workers": 3, "max_workers": 2}}})", "above max_workers"},
      {R"({"routes": {"SLEEP": "slow"}})", "not a pool"},
      {R"({"routes": {"PING": "default"}})", "not a verb that runs on a pool"},
      {R"({"auth": {"token": ""}})", "write null"},
      {R"({"jobs": {"a": {}}})", "needs a \"command\""},
      {R"({"jobs": {"a": {"command": "sort -r"}}})", "must be a list"},
      {R"({"jobs": {"a b": {"command": ["x"]}}})", "one word"},
  };
  for (const auto& [text, advice] : cases) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("tidepool.json"), HasSubstr(advice)));
  }
}

TEST(Config, AcceptsWhatIsJustWithinTheRules) {
  EXPECT_EQ(refusal("{\"app\":{\"a\":" + std::string(30, '[') + std::string(30, ']') + "}}"), "");
  EXPECT_EQ(refusal(R"({"listeners": [{"port": 0}, {"port": 0}]})"), "");
  EXPECT_EQ(refusal(R"({"listeners": [{"address": "0.0.0.0"}, {"address": "[::1]"}]})"), "");
  EXPECT_EQ(refusal(R"({"jobs": {"a": {"command": ["sh", "-c", "cd x\ncat a.txt"]}}})"), "");
}

TEST(Config, JobsBeyondLoopbackNeedAToken) {
  const auto with = [](const std::string& listener, const std::string& token = "null") {
    return refusal(R"({"jobs": {"a": {"command": ["x"]}}, "auth": {"token": )" + token +
                   R"(}, "listeners": [)" + listener + "]}");
  };
  EXPECT_THAT(with(R"({"address": "*"})"), HasSubstr("auth.token"));
  EXPECT_THAT(with(R"({"address": "*", "verbs": ["run"]})"), HasSubstr("auth.token"));
  EXPECT_THAT(with(R"({"proxy_protocol": {"from": ["::1"]}})"), HasSubstr("auth.token"));
  EXPECT_EQ(with(R"({"address": "*"})", "\"t\""), "");
  EXPECT_EQ(with(R"({"address": "*", "verbs": ["ECHO"]})"), "");
  EXPECT_EQ(with(R"({"address": "*", "protocol": "echo"}, {})"), "");
}

TEST(Config, NoRefusalQuotesTheToken) {
  for (const char* text :
       {R"({"auth": {"token": "8675309\q"}})", R"({"auth": {"token": "8675309)",
        R"({"auth": {"token": "8675309" x}})", R"({"auth": {"token": 8675309}})",
        R"({"auth": {"token": 8675309e999}})", R"({"auth": {"token": "8675309\n"}})",
        R"({"auth": "8675309"})", R"({"auth": {"tokne": "8675309"}})"}) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("line 1"), Not(HasSubstr("8675309"))));
  }
}

TEST(Config, PrintedSettingsReadBackTheSame) {
  const Settings settings = parsed(R"({"pools": {"p": {"priority": "low"}},
      "listeners": [{"allow": ["10.0.0.0/8"], "verbs": [], "proxy_protocol": {"from": ["::1"]}}],
      "routes": {"WORK": "p"}, "jobs": {"a": {"command": ["./a"], "env": {"A": "b"}}},
      "app": {"z": 1, "a": [2]}})");
  EXPECT_EQ(parsed(to_json(settings)), settings);
}

TEST(Config, PrintedSettingsHideSecrets) {
  const std::string printed = to_json(parsed(R"({"auth": {"token": "hunter2"},
      "jobs": {"a": {"command": ["a", "--key=hunter2"], "env": {"DB_PASSWORD": "swordfish"}}},
      "app": {"db": {"secret": "swordfish", "host": "db1"}}})"));
  EXPECT_THAT(printed,
              AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("swordfish")), HasSubstr("db1")));
  EXPECT_THAT(refusal(printed), HasSubstr("mask"));
}

TEST(Config, DescribesEachChangeWithoutFreeText) {
  const Settings before = parsed(R"({"listeners": [{}], "auth": {"token": "a"},
      "pools": {"old": {}}, "jobs": {"j": {"command": ["x"]}}})");
  const Settings after = parsed(R"({"listeners": [{"port": 1}], "auth": {"token": "b"},
      "pools": {"default": {"max_workers": 64}}, "app": {"k": 1},
      "jobs": {"j": {"command": ["y"]}, "k": {"command": ["z"]}}})");
  EXPECT_THAT(describe_changes(before, before), ElementsAre());
  EXPECT_THAT(
      describe_changes(before, after),
      ElementsAre(R"(listeners: removed {"protocol":"work","address":"localhost","port":7008,)"
                  R"("log_clients":false,"log_requests":false})",
                  R"(listeners: added {"protocol":"work","address":"localhost","port":1,)"
                  R"("log_clients":false,"log_requests":false})",
                  "pools.old: removed", "pools.default.max_workers: 512 -> 64",
                  "auth.token: changed", "jobs.j.command: changed", "jobs.k: added",
                  "app: changed"));
}

TEST(Config, LoadsFromAFolderWithSpacesAndChineseInItsName) {
  const auto home = std::filesystem::absolute(core::path_from_utf8("配置 folder"));
  std::filesystem::create_directories(home);
  std::ofstream(home / "a.json", std::ios::binary) << "{\r\n\"log\": {\"path\": \"日志.log\"}}\r\n";
  EXPECT_EQ(load(home / "a.json", kVerbs).log.path, home / core::path_from_utf8("日志.log"));
  EXPECT_THAT([&] { load(home, kVerbs); }, testing::ThrowsMessage<Error>(HasSubstr("a folder")));
  std::filesystem::remove_all(home);
  EXPECT_THAT([&] { load(home / "a.json", kVerbs); },
              testing::ThrowsMessage<Error>(HasSubstr("a.json: cannot read")));
}

}  // namespace
}  // namespace tidepool::config
