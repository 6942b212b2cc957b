#include "service/jobs/process_policy.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {

// Each call that finds no spare ready shows that one more is wanted.
void ProcessPolicy::call(CallId id, std::string owner) {
  if (rules_.is_fresh && has_started_one_ && !is_retired_ && count(State::idle) == 0) {
    spares_wanted_ = std::min(spares_wanted_ + 1, rules_.most);
  }
  calls_.push_back({id, std::move(owner)});
}

void ProcessPolicy::withdraw(CallId id) {
  std::erase_if(calls_, [&](const Call& call) { return call.id == id; });
}

void ProcessPolicy::started(ProcessId id, core::Instant now) {
  returned(id, now);
  has_started_one_ = true;
  next_start_ = {};
  retry_after_ = kFirstRetry;
}

void ProcessPolicy::returned(ProcessId id, core::Instant now) {
  Process& process = find(id);
  process.state = rules_.is_fresh && process.owner ? State::spent : State::idle;
  process.since = now;
}

void ProcessPolicy::gone(ProcessId id) {
  std::erase_if(processes_, [&](const Process& process) { return process.id == id; });
}

bool ProcessPolicy::start_failed(ProcessId id, core::Instant now) {
  gone(id);
  spares_wanted_ = rules_.least;
  if (now < next_start_) return false;
  next_start_ = now + retry_after_;
  retry_after_ = std::min<core::Duration>(2 * retry_after_, kLongestRetry);
  return true;
}

void ProcessPolicy::spent(ProcessId id) { find(id).state = State::spent; }

void ProcessPolicy::retire() {
  is_retired_ = true;
  spares_wanted_ = rules_.least = 0;
  longest_idle_ = std::min<core::Duration>(longest_idle_, kLongestIdleWhenRetired);
}

void ProcessPolicy::close() {
  retire();
  longest_idle_ = {};
}

std::optional<ProcessPolicy::Action> ProcessPolicy::next_action(core::Instant now) {
  for (Process& process : processes_) {
    if (process.state == State::spent) return end(process);
  }
  if (auto action = serve_calls(now)) return action;
  if (auto action = trim(now)) return action;
  if (now >= next_spare_at()) return start(Action::Kind::start_spare, now);
  return std::nullopt;
}

// A start belongs to no call. There is one for each call that waits, and the oldest call takes
// whichever process it may use first.
std::optional<ProcessPolicy::Action> ProcessPolicy::serve_calls(core::Instant now) {
  for (auto call = calls_.begin(); call != calls_.end(); ++call) {
    if (Process* process = best_for(*call)) return lend(Action::Kind::lend, *process, call, now);
  }
  if (rules_.falls_back_to_cold) return serve_cold(now);
  if (calls_.size() <= count(State::starting)) return std::nullopt;
  if (now < next_start_) {
    const Action action{Action::Kind::refuse, 0, calls_.back().id};
    calls_.pop_back();
    return action;
  }
  if (processes_.size() < rules_.most) return start(Action::Kind::start, now);

  // Whatever is idle belongs to other owners, and has to make room.
  if (calls_.size() <= count(State::starting) + count(State::leaving)) return std::nullopt;
  Process* const other = longest_idle();
  return other ? std::optional(end(*other)) : std::nullopt;
}

// If there is no room, the spare that is furthest from ready gives way.
std::optional<ProcessPolicy::Action> ProcessPolicy::serve_cold(core::Instant now) {
  if (!calls_.empty() && processes_.size() < rules_.most) {
    has_started_one_ = true;
    const ProcessId id = start(Action::Kind::run_cold, now).process;
    return lend(Action::Kind::run_cold, find(id), calls_.begin(), now);
  }
  if (calls_.size() <= count(State::leaving)) return std::nullopt;
  const auto newest =
      std::ranges::find(processes_.rbegin(), processes_.rend(), State::starting, &Process::state);
  return newest != processes_.rend() ? std::optional(end(*newest)) : std::nullopt;
}

std::optional<ProcessPolicy::Action> ProcessPolicy::trim(core::Instant now) {
  if (is_retired_ && calls_.empty()) {
    for (Process& process : processes_) {
      if (process.state == State::starting) return end(process);
    }
  }
  Process* const oldest = longest_idle();
  if (!oldest || now - oldest->since < longest_idle_) return std::nullopt;
  if (count(State::idle) + (rules_.is_fresh ? 0 : count(State::lent)) <= rules_.least)
    return std::nullopt;
  spares_wanted_ = std::max(std::min(spares_wanted_, supply() - 1), rules_.least);
  return end(*oldest);
}

// Instant::max() if no spare is wanted, or if there is no room for one.
core::Instant ProcessPolicy::next_spare_at() const {
  const std::size_t have = supply() - (rules_.is_fresh ? std::min(calls_.size(), supply()) : 0);
  if (have >= spares_wanted_ || processes_.size() >= rules_.most) return core::Instant::max();
  if (have >= rules_.least && count(State::starting) >= rules_.most_starts_for_demand) {
    return core::Instant::max();
  }
  core::Instant at = next_start_;
  for (const Process& process : processes_) {
    if (rules_.is_fresh && process.state == State::lent)
      at = std::max(at, process.since + kUndisturbed);
  }
  return at;
}

core::Instant ProcessPolicy::next_due(core::Instant now) const {
  return is_retired_ && !is_empty() ? now + kLongestIdleWhenRetired : next_spare_at();
}

std::vector<ProcessPolicy::ProcessId> ProcessPolicy::idle() const {
  std::vector<ProcessId> ids;
  for (const Process& process : processes_) {
    if (process.state == State::idle) ids.push_back(process.id);
  }
  return ids;
}

ProcessPolicy::Process& ProcessPolicy::find(ProcessId id) {
  return *std::ranges::find(processes_, id, &Process::id);
}

std::size_t ProcessPolicy::count(State state) const {
  return static_cast<std::size_t>(std::ranges::count(processes_, state, &Process::state));
}

// The processes that can take a run in the future.
std::size_t ProcessPolicy::supply() const {
  return count(State::starting) + count(State::idle) + (rules_.is_fresh ? 0 : count(State::lent));
}

// Prefers one that the owner has used, which leaves the unused ones for other owners. Then the one
// that was idle for the shortest time, so that those that are not needed reach kLongestIdle.
ProcessPolicy::Process* ProcessPolicy::best_for(const Call& call) {
  const auto rank = [](const Process& one) { return std::pair(one.owner.has_value(), one.since); };
  Process* best = nullptr;
  for (Process& process : processes_) {
    if (process.state != State::idle || (process.owner && *process.owner != call.owner)) continue;
    if (!best || rank(process) > rank(*best)) best = &process;
  }
  return best;
}

ProcessPolicy::Process* ProcessPolicy::longest_idle() {
  Process* oldest = nullptr;
  for (Process& process : processes_) {
    if (process.state == State::idle && (!oldest || process.since < oldest->since))
      oldest = &process;
  }
  return oldest;
}

ProcessPolicy::Action ProcessPolicy::lend(Action::Kind kind, Process& process,
                                          const std::deque<Call>::iterator& call,
                                          core::Instant now) {
  const Action action{kind, process.id, call->id};
  process = {process.id, State::lent, now, std::move(call->owner)};
  calls_.erase(call);
  return action;
}

ProcessPolicy::Action ProcessPolicy::start(Action::Kind kind, core::Instant now) {
  processes_.push_back({++last_id_, State::starting, now, {}});
  return {kind, last_id_};
}

ProcessPolicy::Action ProcessPolicy::end(Process& process) {
  process.state = State::leaving;
  return {Action::Kind::end, process.id};
}

}  // namespace tidepool::service
