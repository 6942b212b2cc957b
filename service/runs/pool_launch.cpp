#include "service/runs/pool_launch.h"

#include <atomic>
#include <limits>
#include <utility>
#include <vector>

#include "core/pool/progress.h"
#include "service/jobs/job.h"
#include "service/jobs/run_driver.h"
#include "service/runs/execution.h"

namespace tidepool::service {
namespace {

// Tells the pool how its running request has ended.
template <typename Work>
void finish_with(core::Progress& progress, const std::string& id, Work work) noexcept {
  Execution::Tally tally;
  try {
    tally = work();
  } catch (const std::exception& error) {
    log::warn("run {} has failed in the server: {}", id, error.what());
    tally = {core::Outcome::failed, false};
  }
  if (tally.outcome == core::Outcome::failed && tally.is_excused) progress.excuse_failure();
  progress.finish(tally.outcome);
}

}  // namespace

// The registry keeps it for as long as a pool has it.
class PoolLauncher::PoolTask final : public RunTask, public core::Packet {
 public:
  PoolTask(PoolLauncher& owner, std::string run_id, std::shared_ptr<const Placement> placement,
           std::shared_ptr<Attachment> caller)
      : id(std::move(run_id)),
        owner_(owner),
        placement_(std::move(placement)),
        caller_(std::move(caller)) {
    // Detached runs take turns with the connections as if they were one more.
    client = caller_ ? caller_->client() : std::numeric_limits<std::uint64_t>::max();
    sink = &owner;
    gate = placement_->gate.get();
    lossless = !caller_;
  }

  void submit() override {
    placement_->pool->submit({this, 0, 1});
    if (!caller_ || watches_caller_.exchange(true)) return;
    on_gone_.emplace(caller_->gone(), [this] {
      // The call may destroy this task, and its callback with it.
      const std::string run = id;
      owner_.registry_.with([&run](Registry& registry) { registry.caller_left(run); });
    });
  }

  void withdraw(core::Fate fate) override { placement_->pool->take_back({this, 0, 1}, fate); }

  void postponed() override {
    caller_->when_startable([&runs = owner_.registry_, id = id] {
      runs.with([&](Registry& registry) { registry.resume(id); });
    });
  }

  void decide(std::optional<LaunchOrder> order) override {
    order_ = std::move(order);
    decided_.set();
  }

  // Asking a program to stop may block, and the cancelling thread must not.
  void stop() override {
    owner_.background_.post([stop = stop_]() mutable { stop.request_stop(); });
  }

  void kill() override {
    kill_.request_stop();
    stop_.request_stop();
  }

  void run(std::size_t first, std::size_t count, const std::stop_token& stop,
           core::Progress& progress) noexcept override;

  // A stored run waits for the disk before it starts, so it is never in a row.
  std::size_t row_size() const noexcept override {
    return caller_ && !placement_->settings->history ? placement_->job->row_size() : 1;
  }

  std::size_t startable() const noexcept override { return !caller_ || caller_->may_start(); }

  bool yields_to(core::Fate why) const noexcept override {
    return why != core::Fate::ran_too_long || !placement_->keeps_own_time;
  }

  const std::string id;

 private:
  friend class Row;

  // After Registry::taken().
  std::optional<LaunchOrder> await_order() {
    decided_.wait();
    return std::exchange(order_, {});
  }

  PoolLauncher& owner_;
  const std::shared_ptr<const Placement> placement_;
  const std::shared_ptr<Attachment> caller_;
  std::stop_source stop_, kill_;

  // The order is set before the event, and the worker reads it after.
  std::optional<LaunchOrder> order_;
  os::Event decided_;

  std::atomic<bool> watches_caller_{false};
  std::optional<std::stop_callback<std::function<void()>>> on_gone_;
};

// The tiny runs that a worker has taken together, offered to their job at once. The pool's row is
// held for as long as any behind the running one may have begun.
class PoolLauncher::Row final : private CallRow {
 public:
  Row(PoolTask& first, const std::stop_token& stop, core::Progress& progress)
      : registry_(first.owner_.registry_),
        placement_(first.placement_),
        stop_(stop),
        progress_(progress) {}

  // False if no run has ended, so that the caller must run the first by itself.
  bool run(PoolTask& first) noexcept {
    try {
      take(first);
      if (calls_.size() > 1) placement_->job->run_row(calls_, *this);
      keep_only(ended_);
    } catch (const std::exception& error) {
      if (!is_sent_) give_back_all();
      // Any that was sent may have begun, so none of those may be run again.
      while (ended_ < kept_) end_next([&] { return broken_run(error); });
      progress_.release();
    }
    return ended_ > 0;
  }

 private:
  struct Member {
    PoolTask* task;
    std::optional<Execution> execution;  // None if it has ended while it waited.
  };

  void take(PoolTask& first) {
    const std::span<const core::Slice> behind = progress_.hold();
    if (behind.empty()) return;
    members_ = std::vector<Member>(behind.size() + 1);
    calls_.reserve(members_.size());
    members_.front().task = &first;
    registry_.with([&](Registry& registry) {
      std::size_t size = 1;
      for (const core::Slice& slice : behind) {
        auto* const task = static_cast<PoolTask*>(slice.packet);
        const bool fits = task->caller_ && task->placement_ == placement_;
        if (!fits || !registry.have_one_caller(first.id, task->id)) break;
        members_[size++].task = task;
      }
      if (size == 1) return;
      for (; kept_ < size; ++kept_) registry.taken(members_[kept_].task->id);
    });
    for (auto& [task, execution] : std::span(members_).first(kept_)) {
      auto order = task->await_order();
      if (order) execution.emplace(registry_, *placement_, std::move(*order), task->stop_);
    }
    for (auto& [task, execution] : std::span(members_).first(kept_)) {
      const JobCall* const call = execution ? execution->prepare(task->kill_.get_token()) : nullptr;
      if (!call) break;
      calls_.push_back(call);
    }
  }

  void ended(JobResult result) override {
    end_next([&] { return std::move(result); });
  }

  template <typename Result>
  void end_next(Result result) {
    Member& member = members_[ended_++];
    finish_with(progress_, member.task->id, [&] {
      return member.execution ? member.execution->conclude(result()) : Execution::Tally();
    });
  }

  // A run that cannot be given back is failed when the pool lets go of it.
  void give_back_all() noexcept {
    try {
      give_back_from(0);
    } catch (const std::exception& error) {
      log::warn("some runs have failed in the server: {}", error.what());
    }
  }

  void give_back_from(std::size_t count) {
    const auto unbegun = std::span(members_).subspan(count, std::exchange(kept_, count) - count);
    if (!unbegun.empty()) {
      registry_.with([unbegun](Registry& registry) {
        for (const auto& [task, execution] : unbegun) {
          if (execution) registry.given_back(task->id, execution->order().input);
        }
      });
    }
  }

  void sending(std::size_t count) override {
    give_back_from(count);
    is_sent_ = true;
  }

  void keep_only(std::size_t count) override {
    give_back_from(count);
    if (ended_ < kept_) {
      pass_on_.emplace(stop_,
                       [stop = members_[ended_].task->stop_]() mutable { stop.request_stop(); });
    }
    progress_.release();
  }

  LockedRegistry& registry_;
  const std::shared_ptr<const Placement> placement_;
  const std::stop_token& stop_;
  core::Progress& progress_;

  // Only the tasks from `ended_` up to `kept_` may be touched. The rest are the pool's.
  std::vector<Member> members_;
  std::size_t ended_ = 0, kept_ = 0;
  bool is_sent_ = false;
  std::vector<const JobCall*> calls_;
  std::optional<std::stop_callback<std::function<void()>>> pass_on_;
};

void PoolLauncher::PoolTask::run(std::size_t /*first*/, std::size_t /*count*/,
                                 const std::stop_token& stop, core::Progress& progress) noexcept {
  if (row_size() > 1 && Row(*this, stop, progress).run(*this)) return;
  finish_with(progress, id, [&] {
    owner_.registry_.with([this](Registry& registry) { registry.taken(id); });
    auto order = await_order();
    if (!order) return Execution::Tally();
    const std::stop_callback pass_on(stop, [this] { stop_.request_stop(); });
    return Execution(owner_.registry_, *placement_, std::move(*order), stop_)
        .run(kill_.get_token());
  });
}

std::shared_ptr<RunTask> PoolLauncher::prepare(const std::string& id,
                                               std::shared_ptr<const Placement> placement,
                                               std::shared_ptr<Attachment> caller) {
  return std::make_shared<PoolTask>(*this, id, std::move(placement), std::move(caller));
}

void PoolLauncher::deliver(std::span<core::Result> results) {
  registry_.with([results](Registry& registry) {
    for (const core::Result& result : results) {
      registry.returned(static_cast<const PoolTask*>(result.slice.packet)->id, result.fate);
    }
  });
}

}  // namespace tidepool::service
