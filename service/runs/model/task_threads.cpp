#include "service/runs/model/task_threads.h"

#include <utility>

#include "core/log.h"

namespace tidepool::service {

TaskThreads::TaskThreads(const char* name, std::size_t most) : name_(name), most_(most) {
  const os::Lock lock(mutex_);
  add_member();
}

TaskThreads::~TaskThreads() {
  os::Lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  for (Member& member : members_) member.wake.set();
  for (Member& member : members_) member.thread.reset();
}

void TaskThreads::post(std::function<void()> task) {
  const os::Lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (stopping_) return;  // The poster is one of these threads, and will come back for it.
  if (!idle_.empty()) {
    idle_.back()->wake.set();
    idle_.pop_back();
  } else if (members_.size() < most_) {
    try {
      add_member();
    } catch (const std::exception&) {
      // The task waits for an existing thread.
    }
  }
}

void TaskThreads::add_member() {
  std::list<Member> added(1);
  added.front().thread.emplace([this, member = added.begin()] { work(member); });
  members_.splice(members_.end(), added);
}

void TaskThreads::work(std::list<Member>::iterator member) {
  os::name_thread(name_);
  while (const std::function<void()> task = next_task(member)) {
    try {
      task();
    } catch (const std::exception& error) {
      static log::Throttle failures;
      failures.warn("a request about a run has failed: {}", error.what());
    }
  }
}

std::function<void()> TaskThreads::next_task(std::list<Member>::iterator member) {
  constexpr std::chrono::seconds kLongestIdle{2};
  for (;;) {
    std::list<Member> to_join;
    os::Lock lock(mutex_);
    const bool is_first = member == members_.begin();
    if (is_first) to_join.swap(ended_);
    const bool has_idled = std::erase(idle_, &*member) > 0;
    if (!tasks_.empty()) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      return task;
    }
    if (stopping_) return {};
    if (has_idled && !is_first) {
      ended_.splice(ended_.end(), members_, member);
      members_.front().wake.set();
      return {};
    }
    idle_.push_back(&*member);
    lock.unlock();
    to_join.clear();
    member->wake.wait_until(is_first ? core::Instant::max() : core::Clock::now() + kLongestIdle);
  }
}

}  // namespace tidepool::service
