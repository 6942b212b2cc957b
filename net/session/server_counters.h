#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "net/flow/memory_budget.h"
#include "net/server_stats.h"

namespace tidepool::net {

// The live form of ServerStats. Any thread may use it.
class ServerCounters {
 public:
  explicit ServerCounters(const MemoryBudget& budget) : budget_(budget) {}

  ServerState state() const { return state_; }
  void set_state(ServerState state) { state_ = state; }

  // False if `most` are open already.
  bool open_connection(std::size_t most) {
    for (std::size_t open = connections_; open < most;) {
      if (!connections_.compare_exchange_weak(open, open + 1)) continue;
      ++accepted_;
      return true;
    }
    return false;
  }
  void close_connection() { --connections_; }
  std::size_t connections() const { return connections_; }

  void turned_away() { ++turned_away_; }
  void received(std::size_t bytes) { bytes_received_ += bytes; }
  void sent(std::size_t bytes) { bytes_sent_ += bytes; }

  ServerStats stats() const {
    return {state_,       connections_,    budget_.bytes(), accepted_,
            turned_away_, bytes_received_, bytes_sent_};
  }

 private:
  const MemoryBudget& budget_;
  std::atomic<ServerState> state_{ServerState::running};
  std::atomic<std::size_t> connections_{0};
  std::atomic<std::uint64_t> accepted_{0}, turned_away_{0}, bytes_received_{0}, bytes_sent_{0};
};

}  // namespace tidepool::net
