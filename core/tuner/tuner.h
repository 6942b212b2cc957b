#pragma once

#include <cstddef>
#include <optional>

#include "core/tuner/ceiling.h"
#include "core/tuner/decision.h"
#include "core/tuner/demand.h"
#include "core/tuner/recent.h"
#include "core/tuner/search.h"
#include "core/tuner/snapshot.h"
#include "core/tuner/work_watch.h"

namespace tidepool::core {

// The sizing policy. A pool follows demand, under three limits: what the CPU has room for, the size
// above which requests fail, and the size above which a search finds no more goodput.
//
// It reads no clock and touches no thread: the same snapshots always give the same decisions.
class Tuner {
 public:
  // A new size within the snapshot's bounds, or nothing to stay.
  std::optional<Decision> decide(const Snapshot& now);

  // A worker whose Streak is this long is to be benched, if more than the minimum are working.
  std::size_t patience() const { return ceiling_.patience(); }

  // Benched workers go back to work while fewer than this are working.
  std::size_t most_working() const { return ceiling_.cap(); }

 private:
  std::optional<Decision> choose(const Snapshot& now);
  bool is_stalled(const Snapshot& now) const;

  Recent recent_;
  WorkWatch work_;
  Demand demand_;
  Ceiling ceiling_;
  Search search_;
};

}  // namespace tidepool::core
