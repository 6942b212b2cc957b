#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <string>

#include "core/pool/packet.h"
#include "net/flow/memory_budget.h"

namespace tidepool::net {

// What other threads know of a connection. Only its I/O thread changes it.
struct Sender {
  // Flow control lets the requests before this one start now. It looks at the budget itself, since
  // a connection hears of a change only at its next turn.
  std::uint64_t first_unstartable() const noexcept {
    const flow::Permit permitted = permit;
    if (permitted == flow::Permit::none || sink.is_backed_up()) return 0;
    const bool is_free = permitted == flow::Permit::all && budget.pressure() == flow::Pressure::low;
    return is_free ? std::numeric_limits<std::uint64_t>::max() : next_due + 1;
  }

  const std::uint64_t client;
  const std::string peer;
  core::ResultSink& sink;
  const MemoryBudget& budget;
  std::atomic<flow::Permit> permit{flow::Permit::all};
  std::atomic<std::uint64_t> next_due{0};  // A connection numbers its requests from 0.
};

}  // namespace tidepool::net
