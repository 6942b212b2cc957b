#include "service/runs/model/task_threads.h"

#include <system_error>
#include <utility>

#include "core/log.h"

namespace tidepool::service {

TaskThreads::TaskThreads(const char* name, std::size_t most) : name_(name), most_(most) {}

TaskThreads::~TaskThreads() {
  os::Lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  for (Member& member : members_) member.wake.set();
  for (Member& member : members_) member.thread.reset();
}

void TaskThreads::post(std::function<void()> task) {
  const os::Lock lock(mutex_);
  if (stopping_) {
    // The poster is one of these threads, and will come back for it.
  } else if (!idle_.empty()) {
    idle_.back()->wake.set();
    idle_.pop_back();
  } else if (members_.size() < most_) {
    add_member();
  }
  tasks_.push_back(std::move(task));
}

void TaskThreads::add_member() {
  Member& member = members_.emplace_back();
  try {
    member.thread.emplace([this, &member] { work(member); });
  } catch (const std::system_error&) {
    members_.pop_back();
    if (members_.empty()) throw;
  }
}

void TaskThreads::work(Member& member) {
  os::name_thread(name_);
  for (;;) {
    os::Lock lock(mutex_);
    if (tasks_.empty()) {
      if (stopping_) return;
      idle_.push_back(&member);
      lock.unlock();
      member.wake.wait();
      continue;
    }
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try {
      task();
    } catch (const std::exception& error) {
      static log::Throttle failures;
      failures.warn("a request about a run has failed: {}", error.what());
    }
  }
}

}  // namespace tidepool::service
