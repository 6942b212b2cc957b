#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/pool/worker.h"

namespace tidepool::core {

// A pool's workers: how many there should be, who is parked, and who retires. It appends the events
// that would wake them for its caller to set. Not thread-safe.
class Roster {
 public:
  using Workers = std::vector<std::unique_ptr<Worker>>;
  using Wakes = std::vector<os::Event*>;

  // Retiring ones too, until they are taken.
  const Workers& workers() const { return workers_; }

  // Those that are not retiring: busy, parked, benched or looking for work.
  std::size_t live() const { return live_; }
  std::size_t parked() const { return parked_.size(); }
  std::size_t benched() const { return benched_.size(); }
  std::size_t working() const { return live_ - benched_.size(); }
  std::size_t target() const { return target_; }

  // Of the workers over it, the benched retire first, then the parked, coldest first, and then busy
  // ones as they finish.
  void set_target(std::size_t target, Wakes& wakes);

  // A thread may not raise its own priority, so the workers retire and are replaced.
  void set_priority(Priority priority, Wakes& wakes);

  // A worker whose thread is yet to be started, or null if none is wanted. A retiring worker still
  // has its WorkerLocal values, so it counts toward `most`.
  Worker* hire(std::size_t most);
  void undo_hire();

  void park(Worker& worker) { parked_.push_back(&worker); }
  void wake_warmest(Wakes& wakes);

  // A benched worker takes no requests until it is recalled.
  void bench(Worker& worker) { benched_.push_back(&worker); }
  void recall(std::size_t most_working, Wakes& wakes);

  // True if the worker is to leave, and is no longer live.
  bool retires(const Worker& worker);

  // Destroying these joins their threads.
  Workers take_exited();
  Workers take_all() { return std::move(workers_); }

 private:
  void wake_coldest(std::size_t count, Wakes& wakes);

  Workers workers_;
  std::vector<Worker*> parked_;  // A stack: the warmest is last.
  std::vector<Worker*> benched_;
  std::size_t target_ = 0;
  std::size_t live_ = 0;
  Priority priority_ = Priority::normal;
};

}  // namespace tidepool::core
