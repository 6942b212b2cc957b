#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "core/os/event.h"
#include "core/time.h"

namespace tidepool::core {

// An event loop that its thread may lend to a worker. Tiny requests cost less than passing them
// between threads, so under a stream of them one worker runs the loop's rounds and the requests in
// turn. The loop's thread stands by, and takes the loop back if a request keeps the worker away.
//
// One thread at a time runs a round, and each round sees all that the earlier ones did.
class SharedLoop {
 public:
  // `round` must not block. It returns false if the loop has to go back to its own thread.
  explicit SharedLoop(std::function<bool()> round, std::function<Instant()> now = Clock::now)
      : round_(std::move(round)), now_(std::move(now)) {}

  // For a worker. False if another has the loop or has asked for it.
  bool ask() { return change(State::home, State::asked); }

  // After ask(): runs a round, unless the loop has yet to be lent. False if it has gone back.
  bool run_round();

  // After ask(), before the worker sleeps or does anything slow.
  void give_back();

  // For the loop's thread, between rounds. If a worker has asked and may have the loop, it blocks
  // until the loop is back, and returns true.
  bool lend_if_asked();

 private:
  enum class State : std::uint8_t { home, asked, lent, in_round };

  bool change(State from, State to) {
    return state_ == from && state_.compare_exchange_strong(from, to);
  }
  void charge_absence(Instant now);
  void send_home();

  const std::function<bool()> round_;
  const std::function<Instant()> now_;
  os::Event returned_;
  std::atomic<State> state_{State::home};
  std::atomic<Instant> last_round_{};  // When it ended.
  Instant no_loan_before_;             // Belongs to whoever may run a round.
};

}  // namespace tidepool::core
