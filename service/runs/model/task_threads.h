#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"

namespace tidepool::service {

// Runs tasks that wait for a disk, in order. It always has one thread, so that no task is lost when
// the system has none to give. The others come and go as they are needed.
class TaskThreads {
 public:
  TaskThreads(const char* name, std::size_t most);

  // Waits for every task, and for those that they post.
  ~TaskThreads();

  // Any thread. What a task throws is logged.
  void post(std::function<void()> task);

 private:
  struct Member {
    os::Event wake;
    std::optional<os::Thread> thread;
  };

  void add_member() TIDEPOOL_REQUIRES(mutex_);
  void work(std::list<Member>::iterator member);

  // Waits for one. Empty if this thread is to end.
  std::function<void()> next_task(std::list<Member>::iterator member);

  const char* const name_;
  const std::size_t most_;

  os::Mutex mutex_;
  std::deque<std::function<void()>> tasks_ TIDEPOOL_GUARDED_BY(mutex_);
  std::vector<Member*> idle_ TIDEPOOL_GUARDED_BY(mutex_);
  bool stopping_ TIDEPOOL_GUARDED_BY(mutex_) = false;
  std::list<Member> ended_ TIDEPOOL_GUARDED_BY(mutex_);  // For the first member to join.
  std::list<Member> members_;  // Changed only with the mutex held, and not once it is stopping.
};

}  // namespace tidepool::service
