#pragma once

#include <optional>

#include "core/tuner/cpu_limit.h"
#include "core/tuner/decision.h"
#include "core/tuner/history.h"
#include "core/tuner/idle_shrinker.h"
#include "core/tuner/knee_search.h"
#include "core/tuner/snapshot.h"

namespace tidepool::core {

// How often a pool with waiting tasks should be shown to its tuner.
inline constexpr std::chrono::milliseconds kTunerTick{5};

// The sizing policy. It reads no clock and touches no thread: the same snapshots always give the
// same decisions.
class Tuner {
 public:
  // A new size within the snapshot's bounds, or nothing to stay.
  std::optional<Decision> decide(const Snapshot& now);

 private:
  // What is known of the current load. Forgotten when the pool falls calm.
  struct Episode {
    History history;
    KneeSearch knee;
    CpuTrimmer trimmer;
    Activity since_resize;
    double backlog_seconds = 0;  // Without a break.
  };

  void observe(const Snapshot& now);
  std::optional<Decision> choose(const Snapshot& now);
  bool stalled(const Snapshot& now, bool cpu_limited) const;
  std::optional<Decision> relieve_stall(const Snapshot& now, bool cpu_limited);
  std::optional<Decision> grow(const Snapshot& now) const;
  std::size_t next_batch(const Snapshot& now, double run) const;
  std::size_t room_on_the_cpu(const Snapshot& now) const;
  std::size_t most_worth_having(const Snapshot& now, double run) const;
  bool established() const;

  Episode episode_;
  IdleShrinker shrinker_;
  Instant last_backlog_;
};

}  // namespace tidepool::core
