#include "core/pool/shared_loop.h"

#include <algorithm>

#include "core/os/thread.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// A batch of tiny requests takes far less than this. A longer absence holds up every client.
constexpr Duration kLongAbsence = 250us;

// How often the loop's thread checks on the worker, and so the most that a slow request delays it.
constexpr Duration kStandbyTick = 2ms;

// Long absences may take a twentieth of the time, reckoned over a tenth of a second. Beyond that
// the requests are not all tiny, and the loop stays with its own thread.
constexpr int kAbsenceFactor = 20;
constexpr Duration kAbsenceWindow = 100ms;

}  // namespace

bool SharedLoop::run_round() {
  if (state_ == State::asked) return true;
  // Workers that compute must not keep a round from ending, since nobody can take that over.
  const os::RaisedPriority raised;
  if (!change(State::lent, State::in_round)) return false;
  const Instant now = now_();
  charge_absence(now);
  if (now < no_loan_before_ || !round_()) {
    send_home();
    return false;
  }
  last_round_.store(now_(), std::memory_order_relaxed);
  state_.store(State::lent, std::memory_order_release);
  return true;
}

void SharedLoop::give_back() {
  if (change(State::asked, State::home) || !change(State::lent, State::in_round)) return;
  charge_absence(now_());
  send_home();
}

bool SharedLoop::lend_if_asked() {
  if (state_.load(std::memory_order_relaxed) != State::asked) return false;
  const Instant lent_at = now_();
  if (lent_at < no_loan_before_) return false;
  last_round_.store(lent_at, std::memory_order_relaxed);
  if (!change(State::asked, State::lent)) return false;

  while (!returned_.wait_until(Clock::now() + kStandbyTick)) {
    const Instant now = now_();
    if (now - last_round_.load() > kLongAbsence && change(State::lent, State::home)) {
      charge_absence(now);
      break;
    }
  }
  return true;
}

void SharedLoop::charge_absence(Instant now) {
  const Duration absence = now - last_round_.load(std::memory_order_relaxed);
  if (absence <= kLongAbsence) return;
  // More than a tick is the machine's doing: the loop's thread could not run either.
  no_loan_before_ = std::max(no_loan_before_, now - kAbsenceWindow) +
                    kAbsenceFactor * std::min(absence, kStandbyTick);
}

void SharedLoop::send_home() {
  state_ = State::home;
  returned_.set();
}

}  // namespace tidepool::core
