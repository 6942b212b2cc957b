#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "service/runs/desk.h"
#include "service/runs/live_run.h"
#include "service/runs/questions.h"
#include "service/runs/runs.h"
#include "service/runs/store_keeper.h"

namespace tidepool::service {

// Takes stored runs from the disk through their pools and back. A run's attempt is on disk before
// its job starts, which is why none starts twice. For the desk's thread.
class StoredRuns final : private core::ResultSink {
 public:
  StoredRuns(Desk& desk, StoreKeeper& keeper, Questions& questions, RunIds& ids,
             const LiveRun::Listener& listener);
  ~StoredRuns() override;

  void configure(Runs::Setup setup);
  void start(RunOrder order, Runs::Then<RunStatus> then);
  void cancel(const RunQuery& query, Runs::Then<RunStatus> then);

  // Null unless an attempt is under way, or its end is not on disk yet.
  std::shared_ptr<LiveRun> live(const std::string& id) const;

  // Before and after each commit. The second returns when they are next needed.
  void plan(core::Instant now);
  core::Instant feed_pools(core::Instant now);

  void stop_starting();
  void interrupt_all();
  void let_go();  // Of every job and pool, once it is stopping and idle.
  bool is_stopping() const { return stopping_; }
  bool is_idle() const { return in_pools_ == 0; }

 private:
  class Turn;

  // One job's queue. Only the first few of its runs are in the pool's queue, and only by their ids.
  struct Lane {
    Runs::Placement placement;
    std::size_t waiting = 0;  // In the pool, and not yet begun.
    bool may_have_more = true;
  };

  void deliver(std::span<core::Result> results) override;

  void feed(const std::string& job, Lane& lane);
  void begin(Turn& turn);
  void stop_waiting(Turn& turn);
  void returned(Turn& turn);
  void save_progress(Turn& turn);
  void save_end(Turn& turn);
  std::optional<WallTime> retry_time(const RunStatus& run, const Attempt& attempt) const;

  void do_chores(core::Instant now);
  void recover(Store& store) const;
  void chores_within(core::Duration delay);
  void stall();

  Desk& desk_;
  StoreKeeper& keeper_;
  Questions& questions_;
  RunIds& ids_;
  const LiveRun::Listener& listener_;

  config::RunSettings settings_;
  std::map<std::string, Lane> lanes_;
  std::map<std::string, std::unique_ptr<Turn>> turns_;  // By the run's id.
  std::size_t in_pools_ = 0;

  core::Instant chores_due_ = core::Instant::max();
  std::uint64_t recovered_ = 0;  // The opening of the store that is in step with the lanes.
  bool stalled_ = false;         // A write has failed, so nothing starts until the chores pass.
  bool stopping_ = false;
};

}  // namespace tidepool::service
