#pragma once

#include <cstddef>
#include <optional>

#include "core/tuner/decision.h"
#include "core/tuner/history.h"
#include "core/tuner/snapshot.h"

namespace tidepool::core {

// Finds the size past which workers only wait for each other, as behind a lock or a downstream with
// a few slots. It stays out of the way until run times swell. A slower load swells them too, so it
// then experiments: it tries more workers and fewer, and compares throughput.
class KneeSearch {
 public:
  // Call on every tick. While in_charge(), nothing else should grow the pool.
  std::optional<Decision> decide(const Snapshot& now, const History& history);

  bool in_charge() const { return phase_ != Phase::watching; }

  // The size was changed from outside, so any experiment under way is void.
  void start_over();

 private:
  enum class Phase { watching, suspecting, trying_more, trying_fewer, holding };

  // How the pool did at one size.
  struct Level {
    std::size_t workers = 0;
    double busy = 0;
    double rate = 0;      // Useful completions per second.
    double mean_run = 0;  // Of the tasks that completed.
    double variability = 0;
    double arrival_rate = 0;

    double residence() const { return busy / rate; }
  };

  void forget_the_knee_in_a_surge(const Snapshot& now, const History& history);
  void update_references(const History& history);
  void watch_for_overtaking(const Activity& tick);
  bool run_times_swollen(const Snapshot& now, const History& history) const;
  std::optional<Decision> cut_short_a_pile_up(const Snapshot& now, const History& history);
  bool cut_has_failed(const History& history) const;
  double noise(const Activity& span) const;
  std::optional<Level> measure(const Snapshot& now);

  std::optional<Decision> after_baseline(const Snapshot& now, const Level& level);
  std::optional<Decision> after_more(const Snapshot& now, const Level& level);
  std::optional<Decision> after_fewer(const Snapshot& now, const Level& level);

  Decision try_more(double factor, std::size_t above);
  std::optional<Decision> try_fewer(const Snapshot& now, const Level& from);
  Decision restore(Level level);
  void hold(const Snapshot& now);
  void release(const Level& level);
  void enter(Phase phase);

  Phase phase_ = Phase::watching;

  // Run times when nothing suggested contention; 0 until known.
  double usual_run_ = 0;
  double usual_residence_ = 0;
  bool failing_ = false, recovered_ = false;

  // The measurement under way. It starts once each worker has had time to take a new task.
  double settling_completions_ = 0;
  bool settled_ = false;
  Activity measured_;

  // Since the phase began.
  Activity in_phase_;  // From its first completion on.
  double longest_wait_in_line_ = 0;
  bool overtaken_ = false;
  bool piled_up_ = false;  // The cut on trial rests on a guess, not on a measurement.

  Level base_;               // What the current experiment is compared with.
  bool confirming_ = false;  // A probe gained once, and must do so again.
  std::size_t first_probe_ = 0;
  bool knee_known_ = false;
  std::optional<Level> held_;  // The first measurement at the knee.
  Activity surge_;
  Duration probe_interval_{};
  Instant next_probe_;
  Instant last_backlog_;
};

}  // namespace tidepool::core
