#pragma once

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

  // The work has changed, so nothing is known. The old work kept so many workers busy.
  void start_over(const Snapshot& now, double busy_before);

  // The largest size that is worth having or trying.
  std::size_t limit() const { return limit_; }

  // Whether that holds even when demand is urgent.
  bool is_binding() const { return is_crowded() || is_cutting(); }

 private:
  enum class State {
    at_home,       // At the best size so far, until a trial is due.
    trying_more,   // One stride above it.
    trying_fewer,  // One stride below it.
    descending,    // In long strides, until the goodput clearly falls.
  };

  // What it holds to be true of the load.
  enum class Belief {
    waiting,    // The tasks only wait, for all that has been seen.
    oversized,  // The size was reached for other work.
    crowded,    // More workers have been seen to do little or no more.
  };

  // What every step of a decision needs.
  struct Moment {
    const Snapshot& now;
    const Recent& recent;
    const Reading& reading;
    bool may_grow;
  };

  std::optional<Decision> at_home(const Moment& at);
  std::optional<Decision> after_more(const Moment& at);
  std::optional<Decision> after_fewer(const Moment& at);
  std::optional<Decision> after_descent(const Moment& at);

  std::optional<Decision> climb(const Moment& at);
  std::optional<Decision> try_next(const Moment& at);
  std::optional<Decision> try_more(const Moment& at, double stride);
  static std::size_t fewer(const Moment& at, double stride);
  Decision cut(const Moment& at, State state, double stride);
  Decision go_home(const Snapshot& now, const Recent& recent);

  bool is_crowded() const { return belief_ == Belief::crowded; }
  bool is_cutting() const { return state_ == State::trying_fewer || state_ == State::descending; }
  bool is_trial_due(const Snapshot& now, const Recent& recent) const;
  void forget(const Snapshot& now, Belief belief);
  void begin_round(State first);

  State state_ = State::at_home;
  Belief belief_ = Belief::waiting;
  Gauge gauge_;
  std::optional<Reading> home_;  // The best size so far.
  std::size_t limit_ = 0;
  bool has_strayed_ = false;  // The last reading was far from the home one.

  // A round of trials goes on until so many have failed, and is followed by a rest.
  State next_trial_ = State::trying_fewer;
  int tries_ = 0;
  double rest_ = 0;  // In seconds.
  Instant next_round_;
  Instant began_, last_in_use_;
};

}  // namespace tidepool::core
