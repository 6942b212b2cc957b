#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "core/pool/packet.h"

namespace tidepool::net {

// Carries results from the pools to one I/O thread, in order, and wakes it only if it sleeps.
class Inbox final : public core::ResultSink {
 public:
  explicit Inbox(std::function<void()> wake, std::shared_ptr<core::SharedLoop> loop = {})
      : wake_(std::move(wake)), loop_(std::move(loop)) {}

  void deliver(std::span<core::Result> results) override {
    os::Lock lock(mutex_);
    for (core::Result& result : results) {
      reply_bytes_ += result.replies.size();
      results_.push_back(std::move(result));
    }
    if (reply_bytes_ > kMostReplyBytes) is_backed_up_ = true;
    const bool asleep = state_.exchange(State::has_results) == State::asleep;
    lock.unlock();
    if (asleep) wake_();
  }

  bool is_backed_up() const noexcept override { return is_backed_up_; }
  std::shared_ptr<core::SharedLoop> loop() noexcept override { return loop_; }

  // The rest is for the I/O thread. Swaps any results into an empty vector.
  void collect(std::vector<core::Result>& results) {
    if (state_.load(std::memory_order_relaxed) != State::has_results) return;
    const os::Lock lock(mutex_);
    results.swap(results_);
    if (std::exchange(reply_bytes_, 0) > kMostReplyBytes) is_backed_up_ = false;
    state_.store(State::empty, std::memory_order_relaxed);
  }

  // False if there are results. Otherwise the next one calls `wake`, unless woke() comes first.
  bool may_sleep() { return change(State::empty, State::asleep); }
  void woke() { change(State::asleep, State::empty); }

 private:
  enum class State { empty, asleep, has_results };

  // The budget counts a reply only once it is collected, and the thread writes all that it collects
  // before it reads again. So this bounds both uncounted memory and the length of a round.
  static constexpr std::size_t kMostReplyBytes = 4 << 20;

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  const std::function<void()> wake_;
  const std::shared_ptr<core::SharedLoop> loop_;
  std::atomic<bool> is_backed_up_{false};  // Often read, so apart from what is often written.
  alignas(64) std::atomic<State> state_{State::empty};
  os::Mutex mutex_;
  std::vector<core::Result> results_ TIDEPOOL_GUARDED_BY(mutex_);
  std::size_t reply_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidepool::net
