#include "service/runs/pool_launch.h"

#include <atomic>
#include <limits>
#include <utility>

#include "core/pool/progress.h"
#include "service/runs/execution.h"

namespace tidepool::service {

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
      owner_.registry_.with([id = id](Registry& registry) { registry.caller_left(id); });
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

  // Asking a program to stop may take a moment, which the thread that cancels does not have.
  void stop() override {
    owner_.errands_.post([stop = stop_]() mutable { stop.request_stop(); });
  }

  void kill() override {
    kill_.request_stop();
    stop_.request_stop();
  }

  void run(std::size_t /*first*/, std::size_t /*count*/, const std::stop_token& stop,
           core::Progress& progress) noexcept override {
    Execution::Tally tally;
    try {
      owner_.registry_.with([this](Registry& registry) { registry.taken(id); });
      decided_.wait();
      if (order_) {
        const std::stop_callback pass_on(stop, [this] { stop_.request_stop(); });
        tally = Execution(owner_.registry_, *placement_, *std::exchange(order_, {}), stop_)
                    .run(kill_.get_token());
      }
    } catch (const std::exception& error) {
      log::warn("run {} has failed in the server: {}", id, error.what());
      tally = {core::Outcome::failed, false};
    }
    if (tally.outcome == core::Outcome::failed && tally.is_excused) progress.excuse_failure();
    progress.finish(tally.outcome);
  }

  std::size_t startable() const noexcept override { return !caller_ || caller_->may_start(); }

  bool yields_to(core::Fate why) const noexcept override {
    return why != core::Fate::ran_too_long || !placement_->keeps_own_time;
  }

  const std::string id;

 private:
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
