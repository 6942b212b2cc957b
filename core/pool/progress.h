#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/pool/packet.h"
#include "core/stats/outcome.h"

namespace tidepool::core {

// How far a worker has come through a row of requests, and their replies so far. The worker claims
// each request without a lock, and the replies never move, so that while one request proves slow
// another thread can send on those before it and take back those behind it.
class Progress {
 public:
  static constexpr std::size_t kMostRequests = 256;

  // For the running request, once: where to write its whole reply.
  char* reply_space(std::size_t size) {
    if (size > kReplyBytes - used_) {
      large_reply_.resize(size);
      return large_reply_.data();
    }
    return replies_->data() + std::exchange(used_, used_ + size);
  }

  // For the running request, before finish(): if it fails, the fault is its caller's or its
  // script's, and no size of pool would have helped. It still counts as failed, but not for the
  // tuner.
  void excuse_failure() { excused_ = true; }

  // The running request has ended. False if the next may not start. A large reply ends the row, so
  // that flow control has its say before there is another.
  bool finish(Outcome outcome) {
    const bool excused = std::exchange(excused_, false);
    outcomes_[finished_] = excused && outcome == Outcome::failed ? kExcused : outcome;
    reply_ends_[finished_] = static_cast<std::uint16_t>(used_);
    std::size_t expected = ++finished_ | held_;
    more_ = finished_ < size_ && large_reply_.empty() &&
            started_.compare_exchange_strong(expected, (finished_ + 1) | held_);
    return more_;
  }

  // For a running request that would begin others of its row before their turn, as by sending them
  // to another process. Gives the slices behind its own. Until release(), which must come soon, the
  // pool neither takes any back nor interrupts, and this request reports for each in turn.
  std::span<const Slice> hold() {
    std::size_t slice = 0, expected = finished_ + 1;
    for (std::size_t passed = 0; passed <= finished_; ++slice) passed += slices_[slice].count;
    if (slice == slices_.size() || !started_.compare_exchange_strong(expected, expected | kHeld)) {
      return {};
    }
    held_ = kHeld;
    return slices_.subspan(slice);
  }

  // None behind the running request may have begun.
  void release() { started_ &= ~std::exchange(held_, 0); }

 private:
  friend class Batch;

  static constexpr std::size_t kReplyBytes = 16 << 10;
  static constexpr std::size_t kClosed = 1U << 31, kHeld = 1U << 30;
  static constexpr auto kExcused = static_cast<Outcome>(kOutcomeNames.size());

  void begin(std::span<const Slice> slices, std::size_t size) {
    slices_ = slices;
    size_ = size;
    finished_ = used_ = 0;
    started_.store(1, std::memory_order_relaxed);
  }

  // Any thread. Lets no more requests start, and returns how many have.
  std::size_t close() { return started_.fetch_or(kClosed) & ~kClosed; }

  // Any thread. The same, unless it is held.
  bool try_close() {
    std::size_t started = started_;
    while ((started & kHeld) == 0) {
      if (started_.compare_exchange_weak(started, started | kClosed)) return true;
    }
    return false;
  }

  // These two are for requests that have finished, from `first` up to `end`.
  std::string_view replies(std::size_t first, std::size_t end) const {
    return {replies_->data() + (first == 0 ? 0 : reply_ends_[first - 1]),
            replies_->data() + reply_ends_[end - 1]};
  }
  std::size_t count(Outcome outcome, std::size_t first, std::size_t end) const {
    return static_cast<std::size_t>(
        std::count(outcomes_.data() + first, outcomes_.data() + end, outcome));
  }

  std::atomic<std::size_t> started_{0};

  // Written only by the worker.
  std::span<const Slice> slices_;
  std::size_t held_ = 0;  // Or kHeld.
  std::size_t size_ = 0;
  std::size_t finished_ = 0;
  std::size_t used_ = 0;
  bool more_ = false;
  bool excused_ = false;
  std::array<Outcome, kMostRequests> outcomes_{};
  std::array<std::uint16_t, kMostRequests> reply_ends_{};
  std::string large_reply_;
  const std::unique_ptr<std::array<char, kReplyBytes>> replies_ =
      std::make_unique_for_overwrite<std::array<char, kReplyBytes>>();
};

}  // namespace tidepool::core
