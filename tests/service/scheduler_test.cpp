#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "config/cron.h"
#include "tests/service/simulated_server.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_days;
using std::chrono::sys_seconds;

config::UtcOffset zone_with_summer(std::chrono::seconds winter, sys_seconds from, sys_seconds to) {
  return [=](sys_seconds time) { return from <= time && time < to ? winter + 1h : winter; };
}

const config::UtcOffset kBerlin =
    zone_with_summer(1h, sys_days(2027y / 3 / 28) + 1h, sys_days(2027y / 10 / 31) + 1h);
const config::UtcOffset kNewYork =
    zone_with_summer(-5h, sys_days(2027y / 3 / 14) + 7h, sys_days(2027y / 11 / 7) + 6h);

// The real registry, with one scheduled job.
class ScheduleTest : public testing::Test {
 protected:
  void restart() {
    server_.reset();
    server_.emplace(clock_, store_, zone_);
    reload();
  }

  void reload() {
    config::JobSettings job;
    if (!cron_.empty()) job.schedules = {{cron_}};
    RunSetup setup{.store = {"runs.db", 48h}, .wait_for_unseen_jobs = 60s};
    if (has_job_) setup.jobs["nightly"] = {std::make_shared<config::JobSettings>(job)};
    server_->call([&](Registry& runs) { runs.adopt(setup); });
    settle();
  }

  bool move() {
    const auto moves = server_->moves([this](const SimulatedServer::TaskPtr& task) {
      starts_.push_back(std::chrono::floor<std::chrono::seconds>(clock_.wall));
      EXPECT_TRUE(task->order->record.status.caller.is({net::Principal::Kind::server, "schedule"}));
    });
    if (!moves.empty()) moves.front()();
    return !moves.empty();
  }

  void settle() {
    while (move()) {
    }
    if (outcome_ == RunState::running) return;
    for (const auto& task : server_->tasks(SimulatedServer::Task::Place::running)) {
      server_->call_and_finish([&](Registry& runs) { runs.finished(task->id, {outcome_}, {}); });
      server_->hand_back(task, core::Fate::ran);
    }
    while (move()) {
    }
  }

  void jump(std::chrono::milliseconds time) {
    clock_.steady += time;
    clock_.wall += time;
  }

  void pass(std::chrono::minutes time, std::chrono::minutes step = 30min) {
    for (; time > 0min; time -= step) {
      jump(step);
      settle();
    }
  }

  ScheduleStats shown() const { return server_->registry().schedules("nightly").at(0); }

  Moment clock_{core::Instant(1000h), sys_days(2027y / 1 / 1)};
  config::UtcOffset zone_ = [](sys_seconds) { return 0s; };
  std::string cron_ = "0 2 * * *";
  bool has_job_ = true;
  RunState outcome_ = RunState::ok;  // `running` for a program that does not end.
  FakeStore store_;
  std::optional<SimulatedServer> server_;
  std::vector<sys_seconds> starts_;
};

// 02:30 is skipped in spring in both zones. In autumn 02:30 comes twice in one, and 01:30 in the
// other.
TEST_F(ScheduleTest, EachDayOfAYearWithBothClockChangesHasItsRunsOnce) {
  for (const config::UtcOffset& zone : {kBerlin, kNewYork}) {
    for (const int hour : {1, 2}) {
      zone_ = zone;
      cron_ = "30 " + std::to_string(hour) + " * * *";
      clock_.wall = sys_days(2027y / 1 / 1) - zone(sys_days(2027y / 1 / 1));
      starts_.clear();
      store_.delete_file();
      restart();
      for (int day = 0; day < 365; ++day) {
        pass(24h);
        if (day % 7 == 0) restart();
      }
      ASSERT_EQ(starts_.size(), 365);
      std::map<std::chrono::minutes, int> local_times;
      for (const sys_seconds start : starts_) {
        ++local_times[std::chrono::floor<std::chrono::minutes>(
            (start + zone(start)).time_since_epoch() % 24h)];
      }
      using Times = decltype(local_times);
      EXPECT_EQ(local_times, hour == 1 ? (Times{{90min, 365}}) : (Times{{150min, 364}, {3h, 1}}));
    }
  }
}

TEST_F(ScheduleTest, NoTimeGivesTwoRunsAcrossKillsTroublesAndStepsOfTheClock) {
  cron_ = "0 * * * *";
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    store_.delete_file();
    restart();
    std::map<WallTime, std::string> run_of;
    for (int step = 0; step < 300; ++step) {
      const auto choice = random() % 20;
      if (choice == 0) clock_.wall += random() % 2 ? 150min : -150min;
      if (choice == 1) store_.trouble = static_cast<FakeStore::Trouble>(random() % 5);
      if (choice == 2) store_.trouble = FakeStore::Trouble::none;
      if (choice == 3) reload();
      jump(1min * (random() % 40));
      // A kill can come in the midst of firing.
      for (auto moves = random() % 8; moves > 0; --moves) move();
      choice < 8 ? restart() : settle();
      if (!store_.tables()) continue;
      for (const auto& [id, run] : store_.tables()->runs) {
        const WallTime hour = std::chrono::floor<std::chrono::hours>(run.status.queued_at);
        ASSERT_EQ(run_of.try_emplace(hour, id).first->second, id) << "seed " << seed;
      }
    }
    EXPECT_GT(run_of.size(), 10) << "seed " << seed;
    store_.trouble = FakeStore::Trouble::none;
  }
}

TEST_F(ScheduleTest, OneRunMakesUpForDowntimeOrAPause) {
  restart();
  jump(24h * 5 + 3h);
  restart();
  pass(2h);
  EXPECT_EQ(starts_.size(), 1);

  server_->call([](Registry& runs) { runs.set_paused(true); });
  pass(72h);
  EXPECT_EQ(starts_.size(), 1);
  server_->call([](Registry& runs) { runs.set_paused(false); });
  pass(2h);
  EXPECT_EQ(starts_.size(), 2);
}

TEST_F(ScheduleTest, AJobThatIsMissingAtAStartIsWaitedForButNotForEver) {
  for (const auto& [missing_for, runs] : {std::pair(59s, 1), std::pair(61s, 0)}) {
    restart();
    starts_.clear();
    jump(48h);
    has_job_ = false;
    restart();
    jump(missing_for);
    settle();
    has_job_ = true;
    reload();
    EXPECT_EQ(starts_.size(), runs);
  }
}

TEST_F(ScheduleTest, ANewChangedOrReturningScheduleOwesNothing) {
  jump(5h);
  restart();
  for (const char* cron : {"0 3 * * *", "", "0 3 * * *"}) {
    jump(48h);
    cron_ = cron;
    restart();
  }
  EXPECT_THAT(starts_, testing::IsEmpty());
  EXPECT_EQ(shown().next, sys_days(2027y / 1 / 8) + 3h);
}

TEST_F(ScheduleTest, ATimeIsSkippedWhileTheLastRunIsUnfinished) {
  outcome_ = RunState::running;
  restart();
  pass(27h);
  EXPECT_EQ(starts_.size(), 1);
  EXPECT_EQ(shown().last_state, "running");
  EXPECT_EQ(shown().last_skipped, sys_days(2027y / 1 / 2) + 2h);
  outcome_ = RunState::ok;
  pass(2h);
  EXPECT_EQ(starts_.size(), 1);
}

TEST_F(ScheduleTest, AFailureShowsUntilASuccessAlsoAfterARestart) {
  outcome_ = RunState::failed;
  restart();
  pass(3h);
  restart();
  EXPECT_TRUE(shown().is_failing);
  EXPECT_FALSE(shown().last_success);
  outcome_ = RunState::ok;
  pass(24h);
  EXPECT_FALSE(shown().is_failing);
  EXPECT_EQ(shown().last_success, sys_days(2027y / 1 / 2) + 2h);
}

}  // namespace
}  // namespace tidepool::service
