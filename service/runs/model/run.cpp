#include "service/runs/model/run.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {
namespace {

using Stage = Run::Stage;
using std::chrono::milliseconds;

// The wait after this many attempts.
milliseconds backoff_after(std::size_t attempts) {
  constexpr milliseconds kFirst = std::chrono::seconds(1), kLongest = std::chrono::minutes(5);
  return std::min(kFirst * (1 << (std::clamp<std::size_t>(attempts, 1, 11) - 1)), kLongest);
}

class Transition {
 public:
  Transition(Run& run, Moment now) : run_(run), status_(run.record.status), now_(now) {}

  RunActions operator()(run_event::Placed) {
    if (run_.stage != Stage::ready || run_.has_task) return {};
    run_.stage = Stage::in_pool;
    run_.has_task = true;
    return {.submit = true};
  }

  RunActions operator()(run_event::Taken event) {
    if (run_.stage != Stage::in_pool) return {.dismiss = true};
    status_.latest = {RunState::running, now_.wall};
    run_.is_stored |= event.keeps_history;
    run_.stage = status_.detached ? Stage::starting : Stage::running;
    return changed({.launch = !status_.detached});
  }

  RunActions operator()(run_event::PutBack) {
    if (run_.stage == Stage::in_pool) {
      run_.stage = Stage::ready;
      return {.withdraw = true};
    }
    if (run_.stage != Stage::starting) return {};
    forget_attempt();
    return changed({.dismiss = true});
  }

  RunActions operator()(run_event::NotStarted) {
    if (run_.stage != Stage::running) return {};
    forget_attempt();
    return changed({});
  }

  RunActions operator()(run_event::GivenBack) {
    if (run_.stage != Stage::running) return {};
    forget_attempt();
    run_.stage = Stage::in_pool;
    return changed({});
  }

  RunActions operator()(run_event::Finished& event) {
    if (run_.stage != Stage::running) return {};
    end(std::move(event.end));
    const bool may_retry = status_.detached && run_.is_stored;
    if (may_retry && status_.went_wrong() && status_.earlier.size() < event.retries) back_off();
    return changed({});
  }

  RunActions operator()(run_event::Ended& event) {
    const Stage before = run_.stage;
    if (before == Stage::ended || before == Stage::storing) return {};
    if (before == Stage::starting) forget_attempt();
    end(std::move(event.end));
    return changed({.withdraw = before == Stage::in_pool,
                    .dismiss = before == Stage::starting,
                    .stop = before == Stage::running});
  }

  RunActions operator()(run_event::Amended& event) {
    if (run_.stage != Stage::ended) return {};
    status_.files = std::move(event.files);
    return changed({});
  }

  RunActions operator()(run_event::Returned) {
    run_.has_task = false;
    if (run_.stage == Stage::in_pool) run_.stage = Stage::ready;
    return {};
  }

  RunActions operator()(run_event::Written event) {
    run_.tried_version = event.version;
    if (event.succeeded) run_.saved_version = event.version;
    if (run_.stage == Stage::storing && event.succeeded) run_.stage = Stage::ready;
    if (run_.stage != Stage::starting || event.version != run_.version) return {};
    if (event.succeeded) {
      run_.stage = Stage::running;
      return {.launch = true};
    }
    // It is again as the store has it.
    forget_attempt();
    run_.saved_version = run_.version;
    return {.dismiss = true};
  }

  RunActions operator()(run_event::Doubted) {
    const bool is_relied_on = run_.stage != Stage::storing && run_.stage != Stage::ended;
    return is_relied_on ? changed({}) : RunActions();
  }

  // A program that is running goes on, and whoever waits still gets its result.
  RunActions operator()(run_event::Lost) {
    run_.is_stored = false;
    if (run_.stage == Stage::running) return {};
    run_event::Ended lost{{.error = "the run store was deleted or replaced before it ran"}};
    return (*this)(lost);
  }

 private:
  RunActions changed(RunActions actions) {
    ++run_.version;
    actions.write = run_.is_stored;
    return actions;
  }

  void forget_attempt() {
    status_.latest = {};
    run_.stage = Stage::ready;
  }

  void end(RunEnd end) {
    status_.latest = {end.state, status_.latest.started_at, now_.wall, end.exit_code,
                      std::move(end.error)};
    status_.answer_status = end.answer_status;
    status_.output_is_json = end.output_is_json;
    status_.files = std::move(end.files);
    status_.retry_at.reset();
    run_.stage = Stage::ended;
  }

  void back_off() {
    Attempt& last = status_.earlier.emplace_back(std::exchange(status_.latest, {}));
    last.error.resize(abridged(last.error).size());
    status_.files.clear();
    const milliseconds wait = backoff_after(status_.earlier.size());
    status_.retry_at = now_.wall + wait;
    run_.retry_due = now_.steady + wait;
    run_.stage = Stage::backing_off;
  }

  Run& run_;
  RunStatus& status_;
  const Moment now_;
};

}  // namespace

RunActions next_step(Run& run, RunEvent event, Moment now) {
  return std::visit(Transition(run, now), event);
}

Run run_from_store(RunRecord record, Moment now) {
  Run run{.record = std::move(record), .is_stored = true};
  const RunStatus& status = run.record.status;
  if (has_ended(status.latest.state)) {
    run.stage = Stage::ended;
  } else if (status.latest.state == RunState::running) {
    run.stage = Stage::running;
  } else if (status.retry_at) {
    // The wall clock may have been set back since.
    run.retry_due = now.steady + std::clamp(*status.retry_at - now.wall, milliseconds(0),
                                            backoff_after(status.earlier.size()));
    run.stage = Stage::backing_off;
  }
  return run;
}

}  // namespace tidepool::service
