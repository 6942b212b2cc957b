#include "net/flow/flow.h"

#include <algorithm>

namespace tidepool::net::flow {
namespace {

using namespace std::chrono_literals;
using core::Duration;
using core::Instant;

constexpr Duration kProbePeriod = 250ms;  // With no read or write pending, nothing reports a reset.
constexpr Duration kStopGrace = 100ms;    // For requests that are on their way.

// How long a lingering client must have been silent. One that sends ahead may be working through
// replies that it has received, and will send again when it comes to the next.
constexpr Duration kQuiet = 1s;
constexpr Duration kQuietAtStop = 200ms;
constexpr Duration kQuietIfSendingAhead = 5s;
constexpr Duration kLongestLinger = 60s;  // At a stop, stop_timeout_ms is the limit.

// Picks the first action whose time has come, or else waits for the earliest.
class Agenda {
 public:
  explicit Agenda(Instant now) : now_(now) {}

  void at(Instant time, Action action) {
    if (step_.action != Action::wait) return;
    step_ = time <= now_ ? Step{action} : Step{Action::wait, std::min(step_.until, time)};
  }

  Step step() const { return step_; }

 private:
  const Instant now_;
  Step step_{Action::wait};
};

Step next_lingering_step(const Counts& counts, const Rules& rules, Instant now) {
  if (counts.saw_end) return {Action::close};
  if (!counts.reading) return {Action::read};
  const Instant heard = std::max(counts.last_activity, counts.lingering_since);
  Instant quiet = heard + (rules.stopping_since ? kQuietAtStop : kQuiet);
  if (counts.sends_ahead) quiet = std::max(quiet, counts.last_activity + kQuietIfSendingAhead);

  Agenda agenda(now);
  if (!rules.stopping_since) agenda.at(counts.lingering_since + kLongestLinger, Action::close);
  agenda.at(quiet, Action::close_if_delivered);
  return agenda.step();
}

// For a connection that can move nothing now.
Step next_timed_step(const Counts& counts, const Rules& rules, Instant now) {
  const bool blocked = counts.unsent_bytes > 0;
  Agenda agenda(now);
  if (counts.in_pools > 0 && !counts.reading && !blocked) {
    agenda.at(std::max(counts.last_activity, counts.last_probe) + kProbePeriod, Action::probe);
  }
  if (now < counts.paused_until) {
    agenda.at(counts.paused_until, Action::wait);
    return agenda.step();
  }
  if (counts.phase == Phase::open && counts.reading) agenda.at(counts.deadline, Action::expire);
  if (rules.stopping_since && counts.requests == 0 && !blocked) {
    agenda.at(*rules.stopping_since + kStopGrace, Action::finish_for_stop);
  }
  if (rules.idle_timeout > Duration::zero() && counts.in_pools == 0 &&
      (blocked || !counts.input_is_paused)) {
    agenda.at(counts.last_activity + rules.idle_timeout,
              blocked ? Action::abort_idle : Action::finish_idle);
  }
  return agenda.step();
}

}  // namespace

Room room(const Counts& counts, const Rules& rules) {
  if (counts.unsent_bytes > 0 || counts.reply_bytes >= kReplyAllowance) return {};
  const std::size_t allowance = rules.pressure == Pressure::low ? rules.allowance : kSmallAllowance;
  const std::size_t bytes = counts.requests == 0 ? 0 : counts.request_bytes + counts.reply_bytes;
  // At a stop, what has been read is refused at once, so that the errors can leave in one write.
  const std::size_t most = rules.max_pipeline + (rules.stopping_since ? counts.unparsed_bytes : 0);
  if (counts.requests >= most || bytes >= allowance) return {};
  return {most - counts.requests, allowance - bytes};
}

// While replies pile up or memory is short, only the request that would let replies out may run.
Permit permit(const Counts& counts, const Rules& rules) {
  const bool piling_up = counts.reply_bytes + counts.unsent_bytes >= kReplyAllowance;
  if (!piling_up && rules.pressure == Pressure::low) return Permit::all;
  return counts.unsent_bytes > 0 ? Permit::none : Permit::next_due;
}

Step next_step(const Counts& counts, const Rules& rules, Instant now) {
  if (counts.phase == Phase::closed) return {Action::wait};
  if (counts.phase == Phase::lingering) return next_lingering_step(counts, rules, now);

  const bool finishing = counts.phase == Phase::finishing;
  const bool paused = now < counts.paused_until;
  const bool blocked = counts.unsent_bytes > 0;
  const bool has_room =
      !finishing && !paused && !counts.input_is_paused && room(counts, rules).requests > 0;
  const bool can_parse = has_room && counts.unparsed_bytes > 0;

  if (can_parse && !counts.turn_is_over) return {Action::parse};
  if (counts.phase == Phase::input_ended && counts.unparsed_bytes == 0 && !paused) {
    return {Action::end_input};
  }
  if (counts.held > 0) {
    const Permit permitted = permit(counts, rules);
    if (permitted == Permit::all) return {Action::submit_all};
    if (permitted == Permit::next_due && counts.next_due == Place::held) {
      return {Action::submit_next_due};
    }
  }
  if (counts.next_due == Place::held_until_due && !blocked) return {Action::submit_next_due};
  if (counts.next_due == Place::answered && !blocked && !paused) return {Action::write};
  if (can_parse) return {Action::wait, now};
  if (finishing && counts.requests == 0 && !blocked) {
    return {counts.saw_end ? Action::close : Action::linger};
  }
  // While finishing it discards input, so that a client that must send before it reads can do so.
  if ((has_room || finishing) && !counts.reading && !counts.saw_end) return {Action::read};
  return next_timed_step(counts, rules, now);
}

}  // namespace tidepool::net::flow
