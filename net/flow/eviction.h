#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/time.h"

namespace tidepool::net::flow {

// What one connection holds.
struct Holder {
  std::uint64_t connection = 0;
  std::size_t bytes = 0;
  std::size_t reply_bytes = 0;  // Part of the bytes.

  // Since when it has waited for its client to take a reply or add to a large request, if it does.
  core::Instant waiting_since = core::Instant::max();

  bool is_stalled(core::Instant now) const;
};

struct Usage {
  std::size_t limit = 0;
  std::size_t bytes = 0;
  std::size_t reply_bytes = 0;
};

// Whom to close to get back under max_buffered_bytes: the stalled, largest first, until an eighth
// is free. Others go only while replies alone are well over the limit, since nothing else would
// bound those that wait for a slow reader or behind a slow request.
std::vector<Holder> choose_evictions(std::vector<Holder> holders, Usage usage, core::Instant now);

}  // namespace tidepool::net::flow
