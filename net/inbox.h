#pragma once

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "core/task.h"

namespace tidepool::net {

// Carries tasks from the pools back to the I/O thread, and wakes it only if it sleeps.
class Inbox final : public core::TaskSink {
 public:
  // A task's interruption is in the same mail as its return, or in an earlier one.
  struct Mail {
    std::vector<std::pair<core::Task*, core::Interruption>> interrupted;
    std::vector<core::Task*> finished;
  };

  explicit Inbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  void finished(core::Tasks tasks) override {
    os::Lock lock(mutex_);
    mail_.finished.insert(mail_.finished.end(), tasks.begin(), tasks.end());
    announce(lock);
  }

  void interrupted(core::Task& task, core::Interruption why) override {
    os::Lock lock(mutex_);
    mail_.interrupted.emplace_back(&task, why);
    announce(lock);
  }

  // The rest is for the I/O thread. False if there is no mail.
  bool collect(Mail& mail) {
    if (state_.load(std::memory_order_relaxed) != State::has_mail) return false;
    mail.interrupted.clear();
    mail.finished.clear();
    const os::Lock lock(mutex_);
    std::swap(mail, mail_);
    state_.store(State::empty, std::memory_order_relaxed);
    return true;
  }

  // False if there is mail. Otherwise the next mail calls `wake`, unless woke() comes first.
  bool may_sleep() { return change(State::empty, State::asleep); }
  void woke() { change(State::asleep, State::empty); }

 private:
  enum class State { empty, asleep, has_mail };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void announce(os::Lock& lock) {
    const bool asleep = state_.exchange(State::has_mail) == State::asleep;
    lock.unlock();
    if (asleep) wake_();
  }

  const std::function<void()> wake_;
  alignas(64) std::atomic<State> state_{State::empty};
  os::Mutex mutex_;
  Mail mail_;
};

}  // namespace tidepool::net
