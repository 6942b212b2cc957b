#include "net/session/connection.h"

#include <new>

#include "core/log.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;
using flow::Action;
using flow::Phase;

// After this long, a connection parses no more until the others have had their turns.
constexpr core::Duration kLongestTurn = 200us;

// For all but clients, whose limit is idle_timeout_ms.
constexpr core::Duration kNonClientIdleTimeout = 5s;

}  // namespace

Connection::Connection(Owner& owner, std::uint64_t id, Arrival arrival, core::ResultSink& sink,
                       MemoryBudget& budget)
    : owner_(owner),
      id_(id),
      role_(arrival.role),
      origin_(std::move(arrival.origin)),
      transport_(std::move(arrival.transport)),
      session_(std::move(arrival.session)),
      pipeline_(id, origin_.client.text(), sink, budget),
      budget_(budget),
      account_(budget),
      unparsed_(arrival.first_bytes),
      now_(owner.now()),
      opened_(now_) {}

// Lets the session add to the pipeline.
template <typename Use>
void Connection::with_intake(const flow::Rules& rules, Use use) {
  Intake intake(pipeline_, owner_.draft(), owner_.conditions(), flow::room(counts_, rules),
                rules.pressure);
  use(intake);
  intake.flush();
  const Session::State& state = session_->state();
  counts_.paused_until = state.paused_until;
  counts_.deadline = state.deadline;
  if (state.ended) finish(state.ended);
}

void Connection::start() {
  transport_->open(*this);
  reconfigure({}, true);
  counts_.last_activity = now_;
  bytes_received_ = unparsed_.size();
  if (role_ == Role::client) owner_.count_traffic(unparsed_.size(), 0);
  with_intake(rules(), [this](Intake& intake) { session_->start(intake, now_); });
  take_turn(now_);
}

void Connection::reconfigure(const ListenerTable& listeners, bool keepalive_changed) {
  origin_.follow(listeners);
  session_->reconfigure(*owner_.conditions().settings);
  if (keepalive_changed && role_ == Role::client && counts_.phase != Phase::closed) {
    transport_->set_keepalive(owner_.conditions().settings->limits.keepalive);
  }
}

void Connection::received(std::string_view bytes) {
  const core::Instant now = owner_.now();
  counts_.reading = false;
  not_reading_since_ = now;
  if (bytes.empty()) {
    counts_.saw_end = true;
    if (counts_.phase == Phase::open) counts_.phase = Phase::input_ended;
  } else if (counts_.phase == Phase::open) {
    unparsed_ = bytes;
    bytes_received_ += bytes.size();
    if (role_ == Role::client) owner_.count_traffic(bytes.size(), 0);
    counts_.last_activity = now;
    counts_.sends_ahead |= counts_.requests > 0 || counts_.unsent_bytes > 0;
  } else {
    // Input that is only discarded must not keep a client that never reads from being idle.
    if (counts_.phase == Phase::lingering) counts_.last_activity = now;
    counts_.sends_ahead = true;
  }
  take_turn(now);
}

void Connection::sent(std::size_t bytes) {
  now_ = owner_.now();
  note_sent(bytes);
  take_turn(now_);
}

// Time in which no read was pending does not count against the session's deadline.
void Connection::extend_deadline() {
  session_->postpone_deadline(now_ - std::exchange(not_reading_since_, now_));
  counts_.deadline = session_->state().deadline;
}

void Connection::note_sent(std::size_t bytes) {
  bytes_sent_ += bytes;
  if (role_ == Role::client) owner_.count_traffic(0, bytes);
  counts_.last_activity = now_;
  undelivered_when_idle_ = 0;
}

// The system buffers megabytes, so a client can read steadily for long before a write moves on.
bool Connection::notice_slow_reading() {
  const std::size_t undelivered = transport_->undelivered_bytes();
  if (undelivered == std::exchange(undelivered_when_idle_, undelivered)) return false;
  counts_.last_activity = now_;
  return true;
}

bool Connection::wants_large_reads() const {
  if (counts_.phase != Phase::open) return true;
  const flow::Pressure pressure = budget_.pressure();
  const bool amid_large_request = session_->unfinished_bytes() > flow::kSmallAllowance;
  return pressure == flow::Pressure::low ||
         (pressure == flow::Pressure::over_half && amid_large_request);
}

void Connection::take_result(core::Result& result) {
  if (counts_.input_is_paused) counts_.last_activity = owner_.now();  // The wait was not its doing.
  if (!pipeline_.take_result(result)) enter(Phase::closed, "a reply could not be completed");
}

void Connection::take_turn() { take_turn(owner_.now()); }

void Connection::take_turn(core::Instant began) {
  try {
    const core::Instant next_turn = take_steps(began);
    owner_.turn_ended(*this, next_turn);
  } catch (const std::bad_alloc&) {
    static log::Throttle failures;
    abort("out of memory");
    failures.warn("closed {}: the system has no memory for what it sent", peer());
  }
}

core::Instant Connection::take_steps(core::Instant began) {
  now_ = began;
  for (;;) {
    keep_within_budget();
    counts_.turn_is_over = now_ - began >= kLongestTurn;
    const flow::Rules in_force = rules();
    pipeline_.set_permit(flow::permit(counts_, in_force));
    const flow::Step step = flow::next_step(counts_, in_force, now_);
    if (step.action != Action::wait) {
      perform(step.action, in_force);
    } else if (unparsed_.empty() != kept_input_.empty()) {
      keep_unparsed();
    } else {
      return step.until;
    }
  }
}

void Connection::perform(Action action, const flow::Rules& rules) {
  switch (action) {
    case Action::parse:
      extend_deadline();
      with_intake(rules,
                  [this](Intake& intake) { session_->take(unparsed_, origin_, intake, now_); });
      if (!unparsed_.empty()) now_ = owner_.now();
      return;
    case Action::end_input:
      with_intake(rules, [this](Intake& intake) { session_->end_of_input(origin_, intake, now_); });
      return finish("end of input");
    case Action::submit_all:
      return pipeline_.submit_all();
    case Action::submit_next_due:
      return pipeline_.submit_next_due();
    case Action::write:
      if (std::string wire = pipeline_.take_replies(); !wire.empty()) {
        note_sent(transport_->write(std::move(wire)));
      }
      return;
    case Action::read:
      counts_.reading = true;
      extend_deadline();
      return transport_->read();
    case Action::expire:
      return with_intake(rules,
                         [this](Intake& intake) { session_->expire(origin_, intake, now_); });
    case Action::probe:
      counts_.last_probe = now_;
      if (transport_->is_reset()) return enter(Phase::closed, "reset by the client");
      if (counts_.saw_end) pipeline_.begin_next_reply(session_->state().reply_beginning);
      return;
    case Action::finish_idle:
      if (!notice_slow_reading()) finish("idle_timeout_ms");
      return;
    case Action::finish_for_stop:
      return finish("the server stopped");
    case Action::abort_idle:
      if (!notice_slow_reading()) enter(Phase::closed, "idle_timeout_ms");
      return;
    case Action::linger:
      counts_.lingering_since = now_;
      transport_->end_output();
      return enter(Phase::lingering, why_finishing_);
    case Action::close_if_delivered:
      counts_.last_activity = now_;
      if (!transport_->is_delivering()) enter(Phase::closed, why_finishing_);
      return;
    case Action::close:
      return enter(Phase::closed, why_finishing_);
    case Action::wait:
      return;
  }
}

flow::Rules Connection::rules() const {
  const Conditions& conditions = owner_.conditions();
  const Limits& limits = conditions.settings->limits;
  return {limits.max_pipeline, session_->state().allowance,
          role_ == Role::client ? limits.idle_timeout : kNonClientIdleTimeout, budget_.pressure(),
          role_ == Role::monitor ? std::nullopt : conditions.stopping_since};
}

// Nothing is read while input is kept, so what is unparsed is either all new or all kept.
void Connection::keep_unparsed() {
  std::string(unparsed_).swap(kept_input_);
  unparsed_ = kept_input_;
}

std::size_t Connection::unfinished_bytes() const {
  return transport_->unread_bytes() + session_->unfinished_bytes();
}

// Brings the counts and the account up to date. True if it holds more than it did.
bool Connection::recount() {
  pipeline_.count(counts_);
  counts_.unparsed_bytes = unparsed_.size();
  counts_.sends_ahead |= counts_.requests > 1;
  if (counts_.phase >= Phase::lingering) return account_.set(0, 0);
  counts_.unsent_bytes = transport_->unsent_bytes();
  const std::size_t replies = counts_.reply_bytes + counts_.unsent_bytes;
  return account_.set(kept_input_.size() + unfinished_bytes() + counts_.request_bytes + replies,
                      replies);
}

void Connection::keep_within_budget() {
  const auto is_over_budget = [this] { return budget_.pressure() == flow::Pressure::over_all; };
  if (!recount() || !is_over_budget()) return;
  owner_.make_room();
  if (counts_.phase != Phase::open || session_->unfinished_bytes() <= flow::kSmallAllowance ||
      !is_over_budget()) {
    return;
  }
  static log::Throttle refusals;
  refusals.warn("max_buffered_bytes ({}) reached: refusing a large request from {}",
                owner_.conditions().settings->limits.max_buffered_bytes, peer());
  with_intake(rules(),
              [this](Intake& intake) { session_->refuse_unfinished(origin_, intake, now_); });
  recount();
}

flow::Holder Connection::holding() const {
  const bool waits_for_client =
      counts_.unsent_bytes > 0 || (counts_.reading && unfinished_bytes() > flow::kSmallAllowance);
  return {id_, account_.bytes(), account_.reply_bytes(),
          waits_for_client ? counts_.last_activity : core::Instant::max()};
}

void Connection::evict() {
  const bool can_be_told = counts_.phase == Phase::open && counts_.unsent_bytes == 0 &&
                           counts_.reply_bytes <= flow::kSmallAllowance;
  if (!can_be_told) return abort("max_buffered_bytes");
  with_intake(rules(),
              [this](Intake& intake) { session_->refuse_unfinished(origin_, intake, now_); });
  finish("max_buffered_bytes");
  recount();
  owner_.turn_ended(*this, owner_.now());
}

void Connection::abort(std::string_view why) {
  enter(Phase::closed, why);
  recount();
  owner_.turn_ended(*this, core::Instant::max());
}

void Connection::finish(const char* why) {
  if (counts_.phase >= Phase::finishing) return;
  why_finishing_ = why;
  counts_.sends_ahead |= !unparsed_.empty();
  enter(Phase::finishing, why);
}

// For the phases from `finishing` on.
void Connection::enter(Phase phase, std::string_view why) {
  const Phase before = std::exchange(counts_.phase, phase);
  unparsed_ = {};
  keep_unparsed();
  session_->drop_unfinished();
  if (phase == Phase::closed) {
    pipeline_.cancel();
    transport_->close();
  }
  if (role_ == Role::client && before < Phase::lingering && phase >= Phase::lingering) {
    log::debug("{} connection from {} closed after {:.3f} s, {} bytes in, {} out: {}",
               name_of(origin_.listener->protocol), peer(),
               core::to_seconds(owner_.now() - opened_), bytes_received_, bytes_sent_, why);
  }
}

}  // namespace tidepool::net
