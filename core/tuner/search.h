#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "core/tuner/decision.h"
#include "core/tuner/gauge.h"
#include "core/tuner/recent.h"

namespace tidepool::core {

// Finds, by trial, the smallest size that has the most goodput, and then keeps checking it. It cuts
// the pool itself. To try more workers it only raises its limit, and demand does the growing.
class Search {
 public:
  // `most` is the largest size that all else allows.
  std::optional<Decision> decide(const Snapshot& now, const Recent& recent, bool surging,
                                 std::size_t most);

  // The largest size that is worth having or trying.
  std::size_t limit() const { return limit_; }

  // Whether that holds even when demand is urgent.
  bool is_binding() const { return crowded_ || trial_ == Trial::fewer; }

 private:
  enum class Trial { none, more, fewer };

  // What every step of a decision needs.
  struct Moment {
    const Snapshot& now;
    const Recent& recent;
    const Reading& reading;
    bool may_grow;
  };

  std::optional<Decision> at_home(const Moment& at);
  std::optional<Decision> climb(const Moment& at);
  std::optional<Decision> after_more(const Moment& at);
  std::optional<Decision> after_fewer(const Moment& at);
  std::optional<Decision> try_next(const Moment& at, double stride);
  Decision go_home(const Snapshot& now, const Recent& recent);
  bool is_trial_due(const Snapshot& now, const Recent& recent) const;
  void forget(const Snapshot& now, bool has_slowed);
  void begin_round(Trial first);

  Gauge gauge_;
  std::optional<Reading> home_;  // The best size so far.
  double quickest_run_ = HUGE_VAL;
  std::size_t limit_ = 0;
  bool crowded_ = false;      // More workers have been seen to do little or no more.
  bool has_strayed_ = false;  // The last reading was far from the home one.
  bool has_slowed_ = false;   // Goodput has fallen, though no fewer workers are busy.
  Trial trial_ = Trial::none, next_ = Trial::fewer;

  // A round of trials goes on until so many have failed, and is followed by a rest.
  int tries_ = 0;
  double rest_ = 0;  // In seconds.
  Instant next_round_;
  Instant began_, last_in_use_;
};

}  // namespace tidepool::core
