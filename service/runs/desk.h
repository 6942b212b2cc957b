#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/os/event.h"
#include "core/os/mutex.h"

namespace tidepool::service {

// Tasks for the one thread that owns the store and answers questions about runs.
class Desk {
 public:
  using Task = std::function<void()>;

  // Any thread.
  void post(Task task) {
    os::Lock lock(mutex_);
    tasks_.push_back(std::move(task));
    lock.unlock();
    posted_.set();
  }

  // For that thread. Waits for tasks, and gives none if the deadline comes first.
  std::vector<Task> take(core::Instant deadline) {
    posted_.wait_until(deadline);
    const os::Lock lock(mutex_);
    return std::exchange(tasks_, {});
  }

 private:
  os::Event posted_;
  os::Mutex mutex_;
  std::vector<Task> tasks_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
