#include "service/runs/waiters.h"

#include <algorithm>
#include <utility>

#include "service/runs/registry_host.h"

namespace tidepool::service {
namespace {

using Wants = Waiter::Wants;

std::optional<net::Error> error_of(const RunFacts& run) {
  const Attempt& latest = run.record.status.latest;
  switch (latest.state) {
    case RunState::queued:
      if (!run.server_is_stopping || !run.record.status.detached) return std::nullopt;
      return net::Error{net::ErrorCode::unavailable,
                        "the server is stopping, and the run stays queued"};
    case RunState::running:
      return std::nullopt;
    case RunState::ok:
      if (run.record.output_place != RunRecord::OutputPlace::lost) return std::nullopt;
      [[fallthrough]];
    case RunState::failed:
      return net::Error{net::ErrorCode::failed, latest.error};
    default:
      return net::Error{net::ErrorCode::interrupted, latest.error};
  }
}

std::optional<std::variant<RunView, net::Error>> answer_to(const Waiter& waiter,
                                                           const RunFacts& run) {
  const RunStatus& status = run.record.status;
  if (!status.is_readable_by(waiter.query.asker)) return unknown_run();
  const bool ended = has_ended(status.latest.state);
  if (waiter.wants == Wants::cancel) {
    if (!status.is_cancellable_by(waiter.query.asker)) {
      return net::Error{net::ErrorCode::forbidden, "this key may not cancel another caller's run"};
    }
    if (!ended) return std::nullopt;
    if (run.unsaved.empty()) return view_of(run, false);
    return net::Error{net::ErrorCode::unavailable,
                      "the run has been stopped, but may run again if the server ends before that "
                      "can be stored: " +
                          run.unsaved};
  }
  const bool has_more = run.output.bytes && run.output.bytes->size() > waiter.offset;
  const bool waits = waiter.wants == Wants::end || (waiter.wants == Wants::output && !has_more);
  if (waits && !ended && !error_of(run)) return std::nullopt;
  return view_of(run, waiter.wants != Wants::status);
}

}  // namespace

RunView view_of(const RunFacts& run, bool with_output) {
  static const auto kNothing = std::make_shared<const Spool>();
  RunView view{.status = run.record.status, .output = kNothing, .error = error_of(run)};
  if (!run.record.status.files.empty()) view.folder = run.record.folder_name();
  if (with_output) {
    const std::string& errors = run.output.errors;
    if (run.output.bytes) view.output = run.output.bytes;
    view.errors = errors.substr(errors.size() - std::min(errors.size(), RunOutput::kErrorBytes));
    if (view.error) view.output_end = run.output.end;
  }
  view.reply = with_output && run.output.reply ? run.output.reply : view.output;
  return view;
}

const Waiter& Waiters::add(Waiter waiter) {
  waiter.number = ++count_;
  std::vector<Waiter>& waiters = by_run_[waiter.query.id];
  return waiters.emplace_back(std::move(waiter));
}

const Waiter* Waiters::find(const std::string& id, const Choice& choice) const {
  const auto waiters = by_run_.find(id);
  if (waiters == by_run_.end()) return nullptr;
  const auto found = std::ranges::find_if(waiters->second, choice);
  return found == waiters->second.end() ? nullptr : &*found;
}

void Waiters::for_each(const std::function<void(const Waiter&)>& use) const {
  for (const auto& [id, waiters] : by_run_) std::ranges::for_each(waiters, use);
}

void Waiters::answer(const RunFacts& run, const Choice& choice) {
  settle(run.record.status.id, choice,
         [&](const Waiter& waiter) { return answer_to(waiter, run); });
}

void Waiters::refuse(const std::string& id, const net::Error& error, const Choice& choice) {
  settle(id, choice, [&](const Waiter&) { return error; });
}

void Waiters::refuse_all(const net::Error& error) {
  while (!by_run_.empty()) refuse(std::string(by_run_.begin()->first), error);
}

void Waiters::settle(const std::string& id, const Choice& choice,
                     const std::function<Answer(const Waiter&)>& answer_for) {
  const auto waiters = by_run_.find(id);
  if (waiters == by_run_.end()) return;
  std::erase_if(waiters->second, [&](Waiter& waiter) {
    Answer answer = !choice || choice(waiter) ? answer_for(waiter) : std::nullopt;
    if (!answer) return false;
    effects_.emplace_back([then = std::move(waiter.then), answer = std::move(*answer)]() mutable {
      tell(then, std::move(answer));
    });
    return true;
  });
  if (waiters->second.empty()) by_run_.erase(waiters);
}

// A cancel stands even if its caller has gone.
void Waiters::drop_abandoned() {
  for (auto& [id, waiters] : by_run_) {
    std::erase_if(waiters, [&](Waiter& waiter) {
      if (waiter.wants == Wants::cancel || !waiter.query.abandoned.stop_requested()) return false;
      effects_.emplace_back([freed_outside_the_lock = std::move(waiter.then)] {});
      return true;
    });
  }
  std::erase_if(by_run_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace tidepool::service
