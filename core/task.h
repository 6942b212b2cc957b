#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>

#include "core/outcome.h"
#include "core/time.h"

namespace tidepool::core {

// Caps how many of the tasks that share its id run at once. The rest wait in the queue.
struct Gate {
  std::uint32_t id = 0;  // 0 is no gate.
  std::uint32_t limit = 0;
};

// A unit of work. Its submitter owns it, but must leave it alone until the pool hands it back.
class Task {
 public:
  virtual ~Task() = default;

  // On a worker. Returns ok, failed or interrupted.
  virtual Outcome run(const std::stop_token& stop) noexcept = 0;

  Instant enqueued;  // Set by the pool.

  // Set by the submitter.
  std::uint64_t client = 0;  // Clients take turns in the queue.
  Gate gate;
  bool patient = false;  // Never times out, and is withdrawn where others are refused as busy.

  Outcome outcome = Outcome::ok;  // Set by the pool.
};

using Tasks = std::span<Task* const>;

enum class Interruption { ran_too_long, cancelled, stopping };

// Where a pool's tasks come back. Called on any thread; must not block or call the pool.
class TaskSink {
 public:
  virtual ~TaskSink() = default;

  // Every submitted task comes back here exactly once, with its outcome set.
  virtual void finished(Tasks tasks) = 0;

  // The task has been asked to stop, and its outcome will be `interrupted`. It is still running,
  // and may never return.
  virtual void interrupted(Task& task, Interruption why) = 0;
};

}  // namespace tidepool::core
