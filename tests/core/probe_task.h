#pragma once

#include <atomic>
#include <functional>

#include "core/task.h"
#include "tidepool/pool_options.h"

namespace tidepool::core {

// A task that records what its pool does with it.
struct Probe final : Task {
  Outcome run(const std::stop_token& stop) noexcept override {
    ++runs;
    return !body || body(stop) ? Outcome::ok : Outcome::failed;
  }

  std::function<bool(const std::stop_token&)> body;
  std::atomic<int> runs{0}, returns{0}, interruptions{0};
  std::atomic<Interruption> why{};
  std::atomic<bool> interrupted_after_return{false};
};

class ProbeSink final : public TaskSink {
 public:
  std::size_t returned() const { return returned_; }

 private:
  void finished(Tasks tasks) override {
    for (Task* task : tasks) ++static_cast<Probe*>(task)->returns;
    returned_ += tasks.size();
  }

  void interrupted(Task& task, Interruption why) override {
    auto& probe = static_cast<Probe&>(task);
    probe.why = why;
    probe.interrupted_after_return = probe.returns > 0;
    ++probe.interruptions;
  }

  std::atomic<std::size_t> returned_{0};
};

inline PoolOptions fixed_size(std::size_t workers) {
  return {.min_workers = workers, .max_workers = workers};
}

}  // namespace tidepool::core
