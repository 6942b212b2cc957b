#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "core/time.h"

namespace tidepool::core {

// Runs what may block or belongs to a user, such as stop callbacks and destructors, away from the
// threads that requests depend on. It has one thread, and more while errands hold each other up.
class Errands {
 public:
  // Sets `attention` when supervise() is needed.
  explicit Errands(os::Event& attention);

  // Waits for every errand.
  ~Errands();

  // Any thread. The errand must not throw.
  void run(std::function<void()> errand);

  // For one thread. Returns how soon to call it again, or nothing if it may wait for `attention`.
  std::optional<Duration> supervise(Instant now);

 private:
  struct Waiting {
    std::function<void()> errand;
    Instant since;
  };

  void run_all_waiting();

  os::Event& attention_;
  os::Event wake_;
  std::atomic<bool> stopping_{false};

  os::Mutex mutex_;
  std::deque<Waiting> waiting_ TIDEPOOL_GUARDED_BY(mutex_);
  std::size_t unfinished_ TIDEPOOL_GUARDED_BY(mutex_) = 0;

  // The supervising thread's own.
  struct Extra {
    std::atomic<bool> done{false};
    std::optional<os::Thread> thread;
  };
  std::list<Extra> extras_;

  os::Thread thread_;
};

}  // namespace tidepool::core
