#include "service/monitoring/monitor.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "service/logging/line_format.h"
#include "service/monitoring/stats_json.h"
#include "service/monitoring/status_table.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using net::ServerState;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class MonitorTest : public testing::Test {
 protected:
  MonitorTest() { status_.pools.push_back({.name = "default", .workers = 4}); }

  core::PoolStats& pool() { return status_.pools.front(); }
  net::HttpResponse get(std::string_view path) { return monitor_.http_get(path, server_); }
  json stats() { return json::parse(monitor_.stats_json(server_)); }

  std::string detail() { return monitor_.look(server_).troubles.current.at(0).detail; }
  JobStats& add_job() {
    return status_.jobs.emplace_back(JobStats{.name = "job", .pool = "default"});
  }

  void record_runs(int count, core::Duration each) {
    for (int i = 0; i < count; ++i) pool().run.add(each);
    pool().recent_run = pool().run;
  }

  std::string troubles_after(std::chrono::seconds time) {
    status_.time += time;
    status_.wall_time += time;
    std::string kinds;
    for (const Trouble& trouble : monitor_.look(server_).troubles.current)
      kinds.append(kinds.empty() ? "" : " ").append(trouble.text().name);
    return kinds;
  }

  std::string agent_line_with_backlog(std::size_t queued) {
    pool().queued = queued;
    return monitor_.agent_line(server_);
  }

  ServiceStatus status_{.name = "tidepool"};
  net::ServerStats server_;
  Monitor monitor_{[this] { return status_; }};
};

TEST_F(MonitorTest, TheAgentsWeightFallsWithTheBacklogButNeverToZero) {
  EXPECT_EQ(agent_line_with_backlog(0), "ready 100%");
  EXPECT_EQ(agent_line_with_backlog(4), "ready 50%");
  EXPECT_EQ(agent_line_with_backlog(36), "ready 10%");
  EXPECT_EQ(agent_line_with_backlog(10'000), "ready 1%");
}

TEST_F(MonitorTest, TheAgentReportsTheWorstPool) {
  status_.pools.push_back({.name = "slow", .workers = 1, .queued = 3});
  EXPECT_EQ(agent_line_with_backlog(1), "ready 25%");
}

TEST_F(MonitorTest, OnlyARunningServerIsHealthyAndReady) {
  EXPECT_EQ(get("/healthz").status, 200);
  for (const auto state : {ServerState::paused, ServerState::draining, ServerState::stopping}) {
    server_.state = state;
    EXPECT_EQ(get("/healthz").status, 503);
    EXPECT_EQ(monitor_.agent_line(server_), "drain");
    EXPECT_EQ(stats()["state"], std::string(name_of(state)));
  }
}

TEST_F(MonitorTest, StatsTellCompletedFromRefused) {
  pool().outcomes = {1, 2, 4, 10, 20, 40, 100};
  EXPECT_EQ(stats()["pools"]["default"]["completed"], 7);
  EXPECT_EQ(stats()["pools"]["default"]["refused"], 70);
}

TEST_F(MonitorTest, StatsGiveWhatSizeAsksFor) {
  record_runs(99, 10ms);
  record_runs(1, 1010ms);
  pool().cpu_seconds = 0.5;
  pool().peak_arrivals_per_second = 1234.5;
  const json reported = stats()["pools"]["default"];
  EXPECT_EQ(reported["peak_rate"], 1234.5);
  EXPECT_EQ(reported["mean_run_ms"], 20);
  EXPECT_EQ(reported["cpu_share"], 0.25);
  EXPECT_NEAR(reported["run_ms"]["p50"].get<double>(), 10, 0.3);
}

TEST_F(MonitorTest, StatsStayOneLineOfJsonWhateverAReloadErrorQuotes) {
  EXPECT_TRUE(stats().at("reload_error").is_null());
  status_.reload_error = "line\none \xFF";
  EXPECT_THAT(monitor_.stats_json(server_), Not(HasSubstr("\n")));
  EXPECT_EQ(stats()["reload_error"], "line\none \xEF\xBF\xBD");
}

TEST_F(MonitorTest, HistoryDatesPointsAndDecisionsByTheirAge) {
  const core::Instant now = status_.time = status_.started + 60s;
  pool().timeline = {{.time = now - 2s, .workers = 2}, {.time = now - 1s, .workers = 8}};
  pool().resizes = {{now - 1500ms, 2, {8, core::Reason::backlog}}};
  const json reported = json::parse(get("/history").body)["pools"]["default"];
  EXPECT_EQ(reported["timeline"]["age_s"], json({2, 1}));
  EXPECT_EQ(reported["timeline"]["workers"], json({2, 8}));
  EXPECT_EQ(reported["decisions"][0]["age_s"], 1.5);
  EXPECT_EQ(reported["decisions"][0]["reason"], "backlog");
}

TEST_F(MonitorTest, RefusalsAreATroubleWithARateFromTheirStartUntilSoonAfterTheirEnd) {
  EXPECT_EQ(troubles_after(100s), "");
  pool().outcomes[static_cast<std::size_t>(core::Outcome::busy)] = 300;
  EXPECT_EQ(troubles_after(2s), "refusing");
  const json first = stats()["troubles"][0];
  EXPECT_THAT(first["detail"], testing::StartsWith("150 a second"));
  EXPECT_THAT(get("/metrics").body,
              HasSubstr(R"(tidepool_trouble{kind="refusing",pool="default"} 1)"));
  EXPECT_EQ(troubles_after(14s), "refusing");
  EXPECT_EQ(stats()["troubles"][0]["since"], first["since"]);
  EXPECT_EQ(troubles_after(1s), "");
  EXPECT_EQ(json::parse(get("/history").body)["past_troubles"][0]["since"], first["since"]);
}

TEST_F(MonitorTest, APoolIsStalledOnlyWhileEveryWorkerIsHeldAndNothingFinishes) {
  pool().oldest.waiting = pool().oldest.waiting_for_worker = 6s;
  EXPECT_EQ(troubles_after(1s), "long_waits");
  pool().busy = 4;
  EXPECT_EQ(troubles_after(1s), "stalled");
  pool().outcomes = {1};
  EXPECT_EQ(troubles_after(1s), "long_waits");
}

TEST_F(MonitorTest, FailuresAreToldOfTheJobIfTheyAreAJobs) {
  pool().outcomes = {5, 20};
  EXPECT_EQ(troubles_after(1s), "requests_failing");
  status_.jobs = {{.name = "job",
                   .failures = 20,
                   .failures_in_a_row = 1,
                   .latest_failures = {{}},
                   .pool = "default"}};
  EXPECT_EQ(troubles_after(1s), "job_failing");
  status_.jobs[0].failures_in_a_row = 0;
  status_.jobs[0].latest_times = {{}, {.succeeded = true}, {}, {.succeeded = true}};
  EXPECT_EQ(troubles_after(1s), "job_failing");
  EXPECT_EQ(troubles_after(60s), "");
}

TEST_F(MonitorTest, ARunIsOverdueByItsJobsOwnHistoryOrElseByItsTimeout) {
  status_.jobs = {{.name = "job", .under_way = {{.began = status_.time}}, .timeout = 100s}};
  EXPECT_EQ(troubles_after(49s), "");
  EXPECT_EQ(troubles_after(1s), "overdue");
  status_.jobs[0].outcomes = {1};
  status_.jobs[0].longest_success = 20s;
  EXPECT_EQ(troubles_after(9s), "");
  EXPECT_EQ(troubles_after(1s), "overdue");
}

TEST_F(MonitorTest, CallsThatWaitForMaxConcurrentAreToldOfTheJobAndNotThePool) {
  pool().busy = 4;
  pool().queued = pool().queued_for_gate = 3;
  pool().oldest.waiting = 1min;
  JobStats& job = add_job();
  job.running = job.max_concurrent = 4;
  job.waiting = 3;
  EXPECT_EQ(troubles_after(1s), "at_limit");
  EXPECT_EQ(detail(), "3 waiting, and max_concurrent is 4");
  job.waiting = 0;
  EXPECT_EQ(troubles_after(2s), "");
}

TEST_F(MonitorTest, RefusalsForRoomInTheStoreDoNotBlameTheQueue) {
  auto& busy = pool().outcomes[static_cast<std::size_t>(core::Outcome::busy)];
  busy = add_job().refused_for_room = 7;
  EXPECT_EQ(troubles_after(1s), "store_full");
  EXPECT_THAT(detail(), HasSubstr("runs.max_bytes"));
  busy += 2;
  EXPECT_EQ(troubles_after(1s), "refusing store_full");
  EXPECT_THAT(detail(), HasSubstr(" 2 found no room (max_queue"));
}

TEST_F(MonitorTest, OneSuccessEndsASpellOfFailures) {
  JobStats& job = add_job();
  job.failures = job.failures_in_a_row = 3;
  job.latest_failures = {{.why = "exit code 3"}};
  job.latest_times = {{.succeeded = true}, {}, {}, {}};
  EXPECT_EQ(troubles_after(1s), "job_failing");
  job.failures_in_a_row = 0;
  job.latest_times.push_back({.succeeded = true});
  EXPECT_EQ(troubles_after(1s), "");
}

TEST_F(MonitorTest, AFailureFromBeforeARestartIsToldUntilARunSucceeds) {
  JobStats& job = add_job();
  job.last_stored_state = "interrupted";
  job.last_stored_end = std::chrono::sys_seconds(1h);
  EXPECT_EQ(troubles_after(2h), "job_failing");
  EXPECT_THAT(detail(), HasSubstr("tidepool runs --job job --state interrupted"));
  job.outcomes = {1};
  EXPECT_EQ(troubles_after(1s), "");
}

TEST_F(MonitorTest, AFailureFromBeforeARestartEndsWhenItsRunIsDeleted) {
  JobStats& job = add_job();
  job.last_stored_state = "failed";
  job.last_stored_end = std::chrono::sys_seconds(0h);
  EXPECT_EQ(troubles_after(6 * 24h), "job_failing");
  EXPECT_EQ(troubles_after(2 * 24h), "");
}

TEST_F(MonitorTest, AScheduleFailsUntilItSucceedsWhateverOtherRunsDo) {
  JobStats& job = add_job();
  job.outcomes = {5};
  job.schedules = {{.cron = "0 2 * * *",
                    .next = std::chrono::sys_seconds(50h),
                    .last_due = std::chrono::sys_seconds(26h),
                    .last_success = std::chrono::sys_seconds(2h),
                    .last_state = "failed",
                    .is_failing = true}};
  EXPECT_EQ(troubles_after(27h), "schedule_failing");
  EXPECT_THAT(get("/metrics").body,
              HasSubstr(R"(last_success_timestamp_seconds{name="job",schedule="1"} 7200)"));
  EXPECT_THAT(status_text(monitor_.stats_json(server_), false),
              HasSubstr("0 2 * * *  " + time_stamp(std::chrono::sys_seconds(50h)).substr(0, 16)));

  ScheduleStats& schedule = job.schedules[0];
  schedule.is_failing = false;
  schedule.last_state = "running";
  schedule.last_skipped = schedule.next;
  EXPECT_EQ(troubles_after(24h), "schedule_skipping");
  schedule.last_state = "ok";
  EXPECT_EQ(troubles_after(1s), "");
}

TEST_F(MonitorTest, RunsThatAreHeldBackAreToldWithTheCause) {
  add_job().held_back = "too many open files";
  EXPECT_EQ(troubles_after(1s), "held_back");
  EXPECT_THAT(detail(), HasSubstr("too many open files"));
}

TEST_F(MonitorTest, AKeyIsATroubleInItsLastFourteenDays) {
  status_.keys = {{"excel", std::chrono::sys_days(std::chrono::days(14))}};
  EXPECT_EQ(troubles_after(24h - 1s), "");
  EXPECT_EQ(troubles_after(1s), "key_expiring");
  EXPECT_EQ(detail(), "its last day is 1970-01-15, in UTC");
  EXPECT_EQ(troubles_after(14 * 24h - 1s), "key_expiring");
  EXPECT_EQ(troubles_after(1s), "");
}

TEST_F(MonitorTest, APastTroubleKeepsItsDetailAtItsWorst) {
  server_.turned_away = 300;
  troubles_after(1s);
  server_.turned_away = 301;
  troubles_after(10s);
  troubles_after(10s);
  EXPECT_THAT(detail(), testing::StartsWith("1 in the last"));
  EXPECT_EQ(troubles_after(10s), "");
  EXPECT_THAT(monitor_.look(server_).troubles.past.at(0).detail,
              testing::StartsWith("301 in the last"));
}

TEST_F(MonitorTest, TheWatcherIsToldOfEachChangeOnceWhoeverSawItFirst) {
  EXPECT_FALSE(monitor_.watch(server_));
  status_.store.error = "full";
  EXPECT_TRUE(has_critical_trouble(monitor_.stats_json(server_)));
  const TroubleNews news = monitor_.watch(server_).value_or(TroubleNews{});
  EXPECT_EQ(news.begun.size(), 1U);
  EXPECT_THAT(troubles_text(render_troubles(news.current)), HasSubstr("cannot store runs"));
  EXPECT_FALSE(monitor_.watch(server_));
  status_.store.error.clear();
  EXPECT_EQ(monitor_.watch(server_).value_or(TroubleNews{}).ended.size(), 1U);
  EXPECT_FALSE(has_critical_trouble(monitor_.stats_json(server_)));
}

TEST_F(MonitorTest, TheWorstTroubleComesFirst) {
  status_.dropped_log_lines = server_.turned_away = 1;
  status_.store.error = "full";
  status_.certificates = {{.file = "a", .time_left = 24h, .error = "bad"},
                          {.file = "b", .time_left = -1s},
                          {.file = "c", .time_left = 1000h}};
  EXPECT_EQ(troubles_after(1s),
            "store_failing certificate_expired turning_away certificate_refused "
            "certificate_expiring losing_log_lines");
}

TEST_F(MonitorTest, HistogramBucketsAreCumulative) {
  record_runs(3, 2ms);
  record_runs(2, 200ms);
  record_runs(1, 1h);
  const std::string text = get("/metrics").body;
  for (const char* sample :
       {R"(bucket{pool="default",le="0.001"} 0)", R"(bucket{pool="default",le="0.0025"} 3)",
        R"(bucket{pool="default",le="300"} 5)", R"(bucket{pool="default",le="+Inf"} 6)",
        R"(sum{pool="default"} 3600.406)", R"(count{pool="default"} 6)"}) {
    EXPECT_THAT(text, HasSubstr("\ntidepool_pool_run_seconds_" + std::string(sample) + '\n'));
  }
}

TEST_F(MonitorTest, LargeCountersKeepEveryDigit) {
  server_.bytes_sent = 123'456'789'012'345'678;
  EXPECT_THAT(get("/metrics").body, HasSubstr("\ntidepool_sent_bytes_total 123456789012345678\n"));
}

TEST_F(MonitorTest, APoolsNameStaysTextInALabelAndInThePage) {
  pool().name = "</script>\"\\\n";
  EXPECT_THAT(get("/metrics").body,
              HasSubstr(R"(tidepool_pool_workers{pool="</script>\"\\\n"} 4)"));
  EXPECT_THAT(get("/").body, HasSubstr(R"("\u003c/script>\"\\\n")"));
}

TEST_F(MonitorTest, TheStatusTableAlignsWhatStatsReports) {
  pool().outcomes = {1'234'567'890};
  status_.pools.push_back({.name = "slow", .workers = 12, .busy = 12, .queued = 7});
  status_.reload_error = "no such key";
  server_.connections = 3;
  EXPECT_EQ(status_text(monitor_.stats_json(server_), false),
            "warning: the server has refused its saved config, since " +
                time_stamp({}).substr(0, 19) +
                "\n  no such key\n"
                "pool     workers  busy  queued   completed  failed  refused  wait ms p50/p99  run "
                "ms p50/p99\n"
                "default        4     0       0  1234567890       0        0      0.00 / 0.00     "
                "0.00 / 0.00\n"
                "slow          12    12       7           0       0        0      0.00 / 0.00     "
                "0.00 / 0.00\n"
                "connections: 3\n");
}

}  // namespace
}  // namespace tidepool::service
