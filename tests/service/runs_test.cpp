#include "service/runs/runs.h"

#include <gmock/gmock.h>

#include <future>

#include "core/pool/supervisor.h"
#include "service/jobs/job.h"
#include "service/runs/run_id.h"
#include "tests/child/running.h"
#include "tests/service/log_folder.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

TEST(RunIds, SortByAgeEvenAfterTheClockIsSetBack) {
  RunIds ids;
  const std::string first = ids.next(), second = ids.next();
  EXPECT_TRUE(is_run_id(first));
  EXPECT_LT(first, second);
  EXPECT_NE(first.substr(11), second.substr(11));

  const std::string from_the_future = "x" + std::string(31, 'z');
  ids.follow(from_the_future);
  EXPECT_GT(ids.next(), from_the_future);
}

// One job, on a pool that allows 20 ms.
class RunsTest : public LogFolder {
 protected:
  ~RunsTest() override { runs_->close(); }

  void serve(std::vector<std::string> command, bool keeps_own_time = true) {
    if (runs_) runs_->close();
    runs_.emplace("");
    command.insert(command.begin(), core::to_utf8(child::program()));
    const auto job = std::make_shared<Job>(config::JobSettings{.command = command}, false,
                                           std::make_shared<JobRecord>("report"), [] {});
    const net::Route route{.pool = pool_, .keeps_own_time = keeps_own_time};
    Runs::Change(*runs_).adopt({{.path = at("runs.db")}, {{"report", {job, route}}}});
  }

  template <typename Value, typename Call, typename... Arguments>
  std::variant<Value, RunError> ask(Call call, const Arguments&... arguments) {
    const auto answer = std::make_shared<std::promise<std::variant<Value, RunError>>>();
    auto given = answer->get_future();
    std::invoke(call, *runs_, arguments...,
                [answer](auto value) { answer->set_value(std::move(value)); });
    return given.get();
  }

  std::string start(RunOrder order) {
    order.job = "Report";
    return std::get<RunStatus>(ask<RunStatus>(&Runs::start, order)).id;
  }

  Reply result(const std::string& id) {
    return std::get<Reply>(ask<Reply>(&Runs::result, RunQuery{id}));
  }

  std::size_t count_for(const std::string& caller) {
    return std::get<0>(ask<std::vector<RunStatus>>(&Runs::list, RunFilter(), caller)).size();
  }

  std::optional<Runs> runs_;
  core::Supervisor supervisor_;
  const std::shared_ptr<core::WorkerPool> pool_ = supervisor_.add_pool("pool", {.max_run = 20ms});
};

TEST_F(RunsTest, AJobsOwnLimitCanWinOverItsPools) {
  serve({"sleep", "300"});
  EXPECT_EQ(result(start({})).status, Reply::Status::data);
  serve({"hang"}, false);
  EXPECT_EQ(result(start({})).text, "it ran for longer than max_run_ms");
}

TEST_F(RunsTest, ARepeatedKeyGivesTheFirstRunAlsoAfterARestart) {
  serve({"variables", "TIDEPOOL_CALLER", "TIDEPOOL_EVENT"});
  const RunOrder order{.caller = "ci", .event = "push", .idempotency_key = "1"};
  const std::string first = start(order);
  EXPECT_EQ(result(first).text, "ci\npush\n");
  serve({"cat"});
  EXPECT_EQ(start(order), first);
  EXPECT_NE(start({.caller = "excel", .idempotency_key = "1"}), first);
  EXPECT_NE(start({.caller = "ci"}), start({.caller = "ci"}));
}

TEST_F(RunsTest, AKeySeesOnlyItsOwnRuns) {
  serve({"hang"});
  const std::string id = start({.caller = "excel"});
  const RunQuery stranger{id, "ci"};
  const auto is_unknown = [](const auto& answer) {
    return answer.index() == 1 && std::get<RunError>(answer).kind == RunError::Kind::unknown_run;
  };
  for (const bool has_ended : {false, true}) {
    EXPECT_TRUE(is_unknown(ask<RunStatus>(&Runs::cancel, stranger)));
    EXPECT_TRUE(is_unknown(ask<RunStatus>(&Runs::status, stranger)));
    EXPECT_TRUE(is_unknown(ask<Reply>(&Runs::result, stranger)));
    EXPECT_TRUE(is_unknown(ask<RunOutput>(&Runs::follow, stranger, 0)));
    EXPECT_TRUE(is_unknown(ask<RunOutput>(&Runs::error_tail, stranger)));
    EXPECT_EQ(count_for("ci"), 0U);
    EXPECT_EQ(count_for("excel") + count_for(""), 2U);
    const auto own = std::get<RunStatus>(ask<RunStatus>(&Runs::status, RunQuery{id, "excel"}));
    EXPECT_EQ(own.latest.state == RunState::cancelled, has_ended);
    ask<RunStatus>(&Runs::cancel, RunQuery{id, "excel"});
  }
}

TEST_F(RunsTest, KeepsTheEndOfStandardError) {
  serve({"fail", "3"});
  const std::string id = start({.input = std::string(300'000, 'e') + "last"});
  EXPECT_EQ(result(id).run, id);
  const auto tail = std::get<RunOutput>(ask<RunOutput>(&Runs::error_tail, RunQuery{id}));
  EXPECT_EQ(tail.bytes, std::string((64 << 10) - 4, 'e') + "last");
}

}  // namespace
}  // namespace tidepool::service
