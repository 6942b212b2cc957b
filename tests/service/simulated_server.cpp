#include "tests/service/simulated_server.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tidepool::service {
namespace {

using Place = SimulatedServer::Task::Place;

// Simulated output is small, so nothing asks for the disk.
struct NoFolder final : RunFolder {
  std::filesystem::path path() override { return {}; }
  std::filesystem::path make() override { throw std::logic_error("a small run used the disk"); }
  void reserve(std::uint64_t /*bytes*/) override { make(); }
  void sync(const std::string& /*file*/) override { make(); }
  void keep(Keep /*what*/) override {}
};

void take_first(std::deque<SimulatedServer::Move>& moves) {
  const SimulatedServer::Move move = std::move(moves.front());
  moves.pop_front();
  move();
}

}  // namespace

void SimulatedServer::Task::submit() {
  place = Place::queued;
  server.pool_.push_back(shared_from_this());
}

void SimulatedServer::Task::withdraw(core::Fate fate) {
  if (place == Place::queued) server.hand_back(shared_from_this(), fate);
}

void SimulatedServer::Task::postponed() {
  server.callers_.push_back(
      {[&owner = server, run = id] { owner.call([&](Registry& runs) { runs.resume(run); }); }});
}

void SimulatedServer::Task::decide(std::optional<LaunchOrder> decision) {
  if (place != Place::taken || std::exchange(is_decided, true)) {
    throw std::logic_error("no worker was waiting for this decision");
  }
  order = std::move(decision);
}

SimulatedServer::SimulatedServer(const Moment& clock, FakeStore& store, config::UtcOffset time_zone)
    : clock_(clock), store_(store), registry_(*this, std::move(time_zone)) {}

void SimulatedServer::call(const std::function<void(Registry&)>& use) {
  use(registry_);
  const Effects effects = registry_.take_effects();
  if (!effects.empty()) callers_.emplace_back(effects.begin(), effects.end());
}

void SimulatedServer::call_and_finish(const std::function<void(Registry&)>& use) {
  use(registry_);
  for (const Move& effect : registry_.take_effects()) effect();
}

std::vector<SimulatedServer::Move> SimulatedServer::moves(
    const std::function<void(const TaskPtr&)>& begin) {
  std::vector<Move> moves;
  callers_.remove_if([](const auto& thread) { return thread.empty(); });
  for (auto& thread : callers_) moves.emplace_back([&thread] { take_first(thread); });
  if (!reads_.empty()) moves.emplace_back([this] { take_first(reads_); });
  if (is_woken_ || clock_.steady >= due_ || batch_ || !store_effects_.empty()) {
    moves.emplace_back([this] { move_store_thread(); });
  }
  add_worker_moves(moves, begin);
  return moves;
}

// As in a real pool, each job's detached runs are one client's, within the job's max_concurrent.
void SimulatedServer::add_worker_moves(std::vector<Move>& moves,
                                       const std::function<void(const TaskPtr&)>& begin) {
  std::map<const config::JobSettings*, bool> has_offered_detached;
  const auto has_room = [&](const Task& task) {
    const auto is_in_gate = [&](const TaskPtr& other) {
      return other->place != Place::queued &&
             other->placement->settings->description == task.placement->settings->description;
    };
    return std::cmp_less(std::ranges::count_if(pool_, is_in_gate),
                         task.placement->settings->max_concurrent);
  };
  for (const TaskPtr& task : pool_) {
    if (task->place == Place::queued && has_room(*task) &&
        (task->is_attached ||
         !std::exchange(has_offered_detached[task->placement->settings.get()], true))) {
      moves.emplace_back([this, task] {
        task->place = Place::taken;
        call_and_finish([&](Registry& runs) { runs.taken(task->id); });
      });
    } else if (task->place == Place::taken && task->is_decided) {
      moves.emplace_back([this, task, begin] {
        if (!task->order) return hand_back(task, core::Fate::ran);
        task->place = Place::running;
        begin(task);
      });
    }
  }
}

void SimulatedServer::move_store_thread() {
  if (!store_effects_.empty()) return take_first(store_effects_);
  if (batch_ && !report_) {
    report_ = writer_.commit(*batch_);
    return;
  }
  if (report_) {
    registry_.committed(*std::exchange(batch_, {}), *std::exchange(report_, {}));
    due_ = core::Instant::min();
  } else {
    is_woken_ = false;
    batch_ = registry_.next_batch();
    if (!batch_) due_ = registry_.next_due();
  }
  const Effects effects = registry_.take_effects();
  store_effects_.assign(effects.begin(), effects.end());
}

std::vector<SimulatedServer::TaskPtr> SimulatedServer::tasks(Place place) const {
  std::vector<TaskPtr> found;
  std::ranges::copy_if(pool_, std::back_inserter(found),
                       [place](const TaskPtr& task) { return task->place == place; });
  return found;
}

void SimulatedServer::hand_back(const TaskPtr& task, core::Fate fate) {
  const TaskPtr kept = task;  // NOLINT(performance-unnecessary-copy-initialization): it is erased.
  if (!core::is_interruption(fate)) {
    kept->place = Place::outside;
    std::erase(pool_, kept);
  }
  call_and_finish([&](Registry& runs) { runs.returned(kept->id, fate); });
}

std::shared_ptr<RunTask> SimulatedServer::prepare(const std::string& id,
                                                  std::shared_ptr<const Placement> placement,
                                                  std::shared_ptr<Attachment> caller) {
  auto task = std::make_shared<Task>(*this, id);
  task->placement = std::move(placement);
  task->is_attached = caller != nullptr;
  return task;
}

std::shared_ptr<RunFolder> SimulatedServer::folder(const std::string& /*name*/,
                                                   bool /*may_exist*/) {
  return std::make_shared<NoFolder>();
}

// What is read may be out of date by the time that the registry hears it.
void SimulatedServer::look_up(Lookup lookup) {
  reads_.emplace_back([this, lookup = std::move(lookup)] {
    reads_.emplace_front([this, lookup, result = look_up_run(store_, lookup)] {
      call_and_finish([&](Registry& runs) { runs.found(lookup, result); });
    });
  });
}

void SimulatedServer::list(Listing listing) {
  reads_.emplace_back([this, listing = std::move(listing)] { answer_listing(store_, listing); });
}

}  // namespace tidepool::service
