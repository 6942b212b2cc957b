#pragma once

#include <chrono>
#include <cstddef>

namespace tidepool {

enum class Priority {
  normal,
  low,  // Yields the CPU to other threads.
};

// The bounds that a pool tunes itself within. Equal minimum and maximum give a fixed size.
struct PoolOptions {
  std::size_t min_workers = 2;
  std::size_t max_workers = 512;
  std::size_t max_queue = 10'000;
  std::chrono::milliseconds max_wait{30'000};
  std::chrono::milliseconds max_run{300'000};
  Priority priority = Priority::normal;

  bool operator==(const PoolOptions&) const = default;
};

}  // namespace tidepool
