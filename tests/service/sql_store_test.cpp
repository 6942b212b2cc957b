#include "service/runs/store/sql_store.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

#include "service/runs/model/run_id.h"
#include "service/runs/model/task_threads.h"
#include "tests/child/running.h"
#include "tests/service/fake_store.h"

namespace tidepool::service {
namespace {

// The simulation's promises hold for the real store only if it behaves as the fake one does.
class StoreComparison {
 public:
  explicit StoreComparison(RunTables& real) : real_(real) {}

  void change_a_run() {
    RunRecord record = known_.empty() || below(3) == 0 ? new_record() : *fake_.find(some_id());
    RunStatus& status = record.status;
    if (below(10) == 0 && has_ended(status.latest.state)) {
      std::erase(known_, status.id);
      return both([&](RunTables& tables) { tables.erase(record); });
    }
    if (!has_ended(status.latest.state)) {
      status.latest.state = static_cast<RunState>(below(kRunStateNames.size()));
      const bool backs_off = status.latest.state == RunState::queued && below(2) == 0;
      status.retry_at = backs_off ? std::optional(tick()) : std::nullopt;
      if (has_ended(status.latest.state)) status.latest.ended_at = tick();
    }
    record.bytes = below(1000);
    const auto stream = static_cast<RunTables::Stream>(below(5));
    const std::string bytes(below(20), static_cast<char>(below(256)));
    const bool clears = below(4) == 0;
    both([&](RunTables& tables) {
      tables.put(record);
      if (clears) tables.clear(status.id, stream);
      tables.append(status.id, stream, bytes);
    });
    same([&](RunTables& tables) { return tables.read(status.id, stream); });
    same([&](RunTables& tables) { return to_json(tables.find(status.id)->status); });
  }

  // A choice that no index fits would throw.
  void ask_questions() {
    RunTables::Selection selection{.limit = 1 + below(8)};
    if (below(2) == 0) selection.caller = some_caller();
    if (below(2) == 0) selection.job = some_job();
    if (below(2) == 0) selection.state = static_cast<RunState>(below(kRunStateNames.size()));
    if (below(2) == 0 && !known_.empty()) selection.before = some_id();
    same([&](RunTables& tables) { return tables.select(selection); });
    same([&](RunTables& tables) { return tables.ready("a", selection.limit); });
    same([](RunTables& tables) {
      const auto ids = tables.unsettled();
      return std::set(ids.begin(), ids.end());
    });
    same([](RunTables& tables) {
      return tables.first_to_have_ended().value_or(RunRecord()).status.id;
    });
    same([](RunTables& tables) {
      const StoreTotals all = tables.totals();
      const JobTotals job = tables.jobs()["a"];
      return std::array{all.runs,   all.queued, all.bytes, all.unfinished_bytes,
                        job.queued, job.ready};
    });
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  WallTime tick() { return now_ += std::chrono::milliseconds(1); }
  std::string some_id() { return known_[below(known_.size())]; }
  std::string some_job() { return below(2) == 0 ? "a" : "b"; }

  net::Principal some_caller() {
    using Kind = net::Principal::Kind;
    return {below(2) == 0 ? Kind::key : Kind::server, below(2) == 0 ? "schedule" : "other"};
  }

  RunRecord new_record() {
    known_.push_back(ids_.next(tick()));
    return {{.id = known_.back(), .job = some_job(), .caller = some_caller(), .queued_at = now_}};
  }

  template <typename Change>
  void both(Change change) {
    change(real_);
    change(fake_);
  }

  template <typename Question>
  void same(Question question) {
    EXPECT_EQ(question(real_), question(fake_));
  }

  RunTables& real_;
  FakeTables fake_;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  RunIds ids_;
  WallTime now_{std::chrono::hours(490'000)};
  std::vector<std::string> known_;
};

TEST(SqlStore, AnswersAsTheSimulationsStoreDoes) {
  const child::Folder place;
  TaskThreads disk("files", 1);
  RunFiles files(disk);
  SqlStore store(files, "");
  store.move_to(place.path / "runs.db");
  store.open(true);
  store.write([](RunTables& tables) {
    StoreComparison comparison(tables);
    for (int step = 0; step < 1000 && !HasFailure(); ++step) {
      comparison.change_a_run();
      comparison.ask_questions();
    }
  });
}

}  // namespace
}  // namespace tidepool::service
