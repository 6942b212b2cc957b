#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/runs/registry.h"
#include "tests/service/fake_store.h"

namespace tidepool::service {

// One life of a server: the real registry and store writer, with threads that are only lists of
// what each could do next. To destroy it is to kill it.
class SimulatedServer final : private RegistryHost {
 public:
  using Move = std::function<void()>;

  // A run's place in the pool.
  struct Task final : RunTask, std::enable_shared_from_this<Task> {
    enum class Place { outside, queued, taken, running };

    Task(SimulatedServer& owner, std::string run_id) : server(owner), id(std::move(run_id)) {}

    void submit() override;
    void withdraw(core::Fate fate) override;
    void postponed() override;
    void decide(std::optional<LaunchOrder> decision) override;
    void stop() override { is_stopped = true; }
    void kill() override { is_stopped = true; }

    SimulatedServer& server;
    const std::string id;
    std::shared_ptr<const Placement> placement;
    bool is_attached = false;
    Place place = Place::outside;
    bool is_decided = false, is_stopped = false, is_cut_short = false;
    std::optional<LaunchOrder> order;
    std::string written;
  };
  using TaskPtr = std::shared_ptr<Task>;

  SimulatedServer(const Moment& clock, FakeStore& store, config::UtcOffset time_zone);
  SimulatedServer(const SimulatedServer&) = delete;
  SimulatedServer& operator=(const SimulatedServer&) = delete;
  ~SimulatedServer() { store_.server_has_gone(); }

  // As on a caller's thread: the effects follow in later moves.
  void call(const std::function<void(Registry&)>& use);

  // As on a worker, which carries out the effects before it goes on.
  void call_and_finish(const std::function<void(Registry&)>& use);

  const Registry& registry() const { return registry_; }

  // All that its threads could do now. A worker that has its order calls `begin`.
  std::vector<Move> moves(const std::function<void(const TaskPtr&)>& begin);

  // When the store's thread wakes by itself.
  core::Instant due() const { return due_; }

  std::vector<TaskPtr> tasks(Task::Place place) const;
  void hand_back(const TaskPtr& task, core::Fate fate);

 private:
  Moment now() override { return clock_; }
  std::shared_ptr<RunTask> prepare(const std::string& id,
                                   std::shared_ptr<const Placement> placement,
                                   std::shared_ptr<Attachment> caller) override;
  std::shared_ptr<RunFolder> folder(const std::string& name, bool may_exist) override;
  ShownParams show(const Placement& /*job*/, const std::string& /*params*/) override { return {}; }
  void look_up(Lookup lookup) override;
  void list(Listing listing) override;
  void wake() override { is_woken_ = true; }

  void add_worker_moves(std::vector<Move>& moves, const std::function<void(const TaskPtr&)>& begin);
  void move_store_thread();

  const Moment& clock_;
  FakeStore& store_;
  StoreWriter writer_{store_};
  Registry registry_;

  std::list<std::deque<Move>> callers_;
  std::deque<Move> reads_;
  std::vector<TaskPtr> pool_;  // In the order of their submission.

  // The store's thread. A kill can come between any two of its steps.
  bool is_woken_ = false;
  core::Instant due_ = core::Instant::max();
  std::optional<StoreBatch> batch_;
  std::optional<StoreReport> report_;
  std::deque<Move> store_effects_;
};

}  // namespace tidepool::service
