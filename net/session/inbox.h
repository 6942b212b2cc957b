#pragma once

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "core/pool/packet.h"

namespace tidepool::net {

// Carries results from the pools to one I/O thread, in order, and wakes it only if it sleeps.
class Inbox final : public core::ResultSink {
 public:
  explicit Inbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  void deliver(std::span<core::Result> results) override {
    os::Lock lock(mutex_);
    for (core::Result& result : results) results_.push_back(std::move(result));
    const bool asleep = state_.exchange(State::has_results) == State::asleep;
    lock.unlock();
    if (asleep) wake_();
  }

  // The rest is for the I/O thread. Swaps any results into an empty vector.
  void collect(std::vector<core::Result>& results) {
    if (state_.load(std::memory_order_relaxed) != State::has_results) return;
    const os::Lock lock(mutex_);
    results.swap(results_);
    state_.store(State::empty, std::memory_order_relaxed);
  }

  // False if there are results. Otherwise the next one calls `wake`, unless woke() comes first.
  bool may_sleep() { return change(State::empty, State::asleep); }
  void woke() { change(State::asleep, State::empty); }

 private:
  enum class State { empty, asleep, has_results };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  const std::function<void()> wake_;
  alignas(64) std::atomic<State> state_{State::empty};
  os::Mutex mutex_;
  std::vector<core::Result> results_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::net
