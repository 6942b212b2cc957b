#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "core/os/memory_reserve.h"
#include "net/flow/flow.h"

namespace tidepool::net {

// What all connections hold, against max_buffered_bytes. Any thread may use it.
class MemoryBudget {
 public:
  // One connection's share. It belongs to that connection's thread.
  class Account {
   public:
    explicit Account(MemoryBudget& budget) : budget_(budget) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { set(0, 0); }

    std::size_t bytes() const { return bytes_; }
    std::size_t reply_bytes() const { return reply_bytes_; }

    // True if it grew. The replies are part of the bytes.
    bool set(std::size_t bytes, std::size_t reply_bytes) {
      if (reply_bytes != reply_bytes_) {
        budget_.reply_bytes_ += reply_bytes - std::exchange(reply_bytes_, reply_bytes);
      }
      const bool grew = bytes > bytes_;
      if (bytes != bytes_) budget_.bytes_ += bytes - std::exchange(bytes_, bytes);
      return grew;
    }

   private:
    MemoryBudget& budget_;
    std::size_t bytes_ = 0;
    std::size_t reply_bytes_ = 0;
  };

  void set_limit(std::size_t limit) { limit_ = limit; }

  // Zero while the system has no more memory to give.
  std::size_t limit() const { return os::is_out_of_memory() ? 0 : limit_.load(); }
  std::size_t bytes() const { return bytes_; }
  std::size_t reply_bytes() const { return reply_bytes_; }

  flow::Pressure pressure() const {
    const std::size_t most = limit(), used = bytes_;
    if (used > most || most == 0) return flow::Pressure::over_all;
    return used > most / 2 ? flow::Pressure::over_half : flow::Pressure::low;
  }

 private:
  std::atomic<std::size_t> limit_{static_cast<std::size_t>(-1)};
  std::atomic<std::size_t> bytes_{0};
  std::atomic<std::size_t> reply_bytes_{0};
};

}  // namespace tidepool::net
