#include "service/runs/stored_runs.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "core/log.h"
#include "core/pool/progress.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using Fault = StoreKeeper::Fault;
using Stream = Store::Stream;

// Stored runs take turns with the connections as if they were one more.
constexpr std::uint64_t kClient = std::numeric_limits<std::uint64_t>::max();

constexpr std::size_t kFewestWaiting = 4, kMostWaiting = 256;
constexpr core::Duration kChorePeriod = 1s;
constexpr std::chrono::milliseconds kLongestRest = 60s;  // In case the wall clock is set.
constexpr std::chrono::milliseconds kFirstBackoff = 1s, kLongestBackoff = 5min;

core::Outcome outcome_of(RunState state) {
  if (state == RunState::ok) return core::Outcome::ok;
  return state == RunState::failed ? core::Outcome::failed : core::Outcome::interrupted;
}

}  // namespace

// One attempt at a run, from the pool's queue until its end is on disk.
class StoredRuns::Turn final : public core::Packet {
 public:
  Turn(StoredRuns& owner, std::string run_id, Runs::Placement where)
      : id(std::move(run_id)), placement(std::move(where)), owner_(owner) {
    sink = &owner;
    client = kClient;
    gate = placement.route.gate.get();
    lossless = true;
  }

  void run(std::size_t /*first*/, std::size_t /*count*/, const std::stop_token& stop,
           core::Progress& progress) noexcept override {
    try {
      owner_.desk_.post([this] { owner_.begin(*this); });
      decided.wait();
      if (live) ending = live->execute(*placement.job, params, input, event, stop).attempt;
    } catch (const std::exception& error) {
      ending = {.state = RunState::failed, .ended_at = wall_time(), .error = error.what()};
    }
    progress.finish(outcome_of(ending.state));
  }

  bool yields_to(core::Fate why) const noexcept override {
    return why != core::Fate::ran_too_long || !placement.route.keeps_own_time;
  }

  void take_back(core::Fate fate) { placement.route.pool->take_back({this, 0, 1}, fate); }

  const std::string id;
  Runs::Placement placement;
  std::atomic<core::Fate> interruption{core::Fate::ran};

  // The desk sets these before the event, and the worker reads them after it.
  os::Event decided;
  std::shared_ptr<LiveRun> live;  // Null if it may not begin after all.
  std::string params, input, event;

  Attempt ending;  // The worker's, until the pool has handed the turn back.

  // The desk's own.
  enum class Stage { waiting, begun, saving, unsaved } stage = Stage::waiting;
  std::uint64_t saved_output = 0;
  std::string saved_errors;

 private:
  StoredRuns& owner_;
};

StoredRuns::StoredRuns(Desk& desk, StoreKeeper& keeper, Questions& questions, RunIds& ids,
                       const LiveRun::Listener& listener)
    : desk_(desk), keeper_(keeper), questions_(questions), ids_(ids), listener_(listener) {}

StoredRuns::~StoredRuns() = default;

void StoredRuns::let_go() {
  keeper_.commit();
  if (!turns_.empty()) {
    log::error("the results of {} runs could not be stored, so they count as interrupted",
               turns_.size());
  }
  turns_.clear();
  lanes_.clear();
  questions_
      .all_changed();  // Their clients have gone, but they keep those clients' settings alive.
}

void StoredRuns::configure(Runs::Setup setup) {
  if (setup.store.path != settings_.path && keeper_.stats().totals.unfinished_bytes > 0) {
    log::warn("runs.path will change once {} has no unfinished runs",
              core::to_utf8(keeper_.path()));
  }
  settings_ = std::move(setup.store);
  if (keeper_.path().empty()) keeper_.move_to(settings_.path);
  std::erase_if(lanes_, [&](const auto& lane) { return !setup.jobs.contains(lane.first); });
  for (auto& [job, placement] : setup.jobs) lanes_[job] = {std::move(placement)};
  for (const auto& [id, turn] : turns_) {
    if (turn->stage != Turn::Stage::waiting) continue;
    const auto lane = lanes_.find(turn->placement.job->name());
    if (lane != lanes_.end()) ++lane->second.waiting;
    if (lane == lanes_.end() || !lane->second.placement.is(turn->placement)) {
      turn->take_back(core::Fate::postponed);
    }
  }
  recovered_ = 0;
  chores_within(0s);
}

void StoredRuns::start(RunOrder order, Runs::Then<RunStatus> then) {
  order.job = core::to_lower(order.job);
  const auto lane = lanes_.find(order.job);
  const auto problem = lane == lanes_.end()
                           ? "there is no such job"
                           : problem_with(lane->second.placement.job, order.params);
  if (problem) return then(RunError{RunError::Kind::bad_request, *problem});

  struct Start {
    RunOrder order;
    std::optional<RunStatus> run;
  };
  const auto start = std::make_shared<Start>(Start{std::move(order)});
  const auto change = [this, start](Store& store) {
    const RunOrder& wanted = start->order;
    start->run = store.find_repeat_of(wanted);
    if (start->run) return;
    if (store.totals().unfinished_bytes + Store::size_of(wanted) > settings_.max_bytes) return;
    start->run = {ids_.next(), wanted.job, wanted.caller, wanted.peer, true, wall_time()};
    store.add(start->run->id, wanted, start->run->queued_at);
  };
  const auto done = [this, start, then = std::move(then)](const Fault& fault) {
    const auto found = lanes_.find(start->order.job);
    if (fault) return then(RunError{RunError::Kind::unavailable, *fault});
    if (start->run) {
      if (found != lanes_.end()) found->second.may_have_more = true;
      return then(std::move(*start->run));
    }
    if (found != lanes_.end())
      found->second.placement.route.pool->count_unrun(core::Outcome::busy, 1);
    then(RunError{RunError::Kind::busy,
                  fmt::format("unfinished runs would take more than runs.max_bytes ({})",
                              settings_.max_bytes)});
  };
  keeper_.write({change, done, true});
}

void StoredRuns::cancel(const RunQuery& query, Runs::Then<RunStatus> then) {
  const auto found = std::make_shared<std::optional<RunStatus>>();
  const auto change = [this, query, found](Store& store) {
    *found = store.find(query.id);
    if (!*found || !(*found)->is_visible_to(query.caller)) return found->reset();
    if (const auto run = live(query.id); run && run->has_ended()) return;
    store.cancel(query.id, kCancelled, wall_time());
    *found = store.find(query.id);
  };
  const auto done = [this, query, found, then = std::move(then)](const Fault& fault) {
    questions_.changed(query.id);
    chores_within(settings_.keep);
    // A running job is stopped even if the store cannot say so yet.
    if (const auto run = live(query.id); run && run->status().is_visible_to(query.caller)) {
      run->end(RunState::cancelled, kCancelled);
      run->stop();
      return then(run->status());
    }
    if (fault) return then(RunError{RunError::Kind::unavailable, *fault});
    if (!*found) return then(RunError::unknown_run());
    const auto turn = turns_.find(query.id);
    if (turn != turns_.end()) turn->second->take_back(core::Fate::client_left);
    then(std::move(**found));
  };
  keeper_.write({change, done});
}

std::shared_ptr<LiveRun> StoredRuns::live(const std::string& id) const {
  const auto turn = turns_.find(id);
  return turn == turns_.end() ? nullptr : turn->second->live;
}

void StoredRuns::stop_starting() {
  stopping_ = true;
  for (const auto& [id, turn] : turns_) {
    if (turn->stage == Turn::Stage::waiting) turn->take_back(core::Fate::postponed);
    if (turn->stage == Turn::Stage::unsaved) save_end(*turn);
  }
  questions_.all_changed();
}

void StoredRuns::interrupt_all() {
  for (const auto& [id, turn] : turns_) {
    if (turn->live) turn->live->stop();
  }
}

core::Instant StoredRuns::feed_pools(core::Instant now) {
  if (!keeper_.stats().error.empty()) chores_within(kChorePeriod);
  if (stalled_ || stopping_ || !keeper_.is_open()) return chores_due_;
  if (recovered_ != keeper_.openings()) return chores_due_ = now;
  for (auto& [job, lane] : lanes_) feed(job, lane);
  const StoreTotals totals = keeper_.stats().totals;
  if (totals.bytes > std::max<std::uint64_t>(settings_.max_bytes, totals.unfinished_bytes))
    chores_due_ = now;
  return chores_due_;
}

void StoredRuns::feed(const std::string& job, Lane& lane) {
  const std::size_t most =
      std::clamp(2 * lane.placement.job->settings().max_concurrent, kFewestWaiting, kMostWaiting);
  if (!lane.may_have_more || lane.waiting > most / 2) return;
  std::vector<std::string> ids;
  if (keeper_.read([&](Store& store) { ids = store.ready(job, most); })) return stall();
  lane.may_have_more = ids.size() == most;
  for (const std::string& id : ids) {
    auto& turn = turns_[id];
    // One that is on its way back from before a reload keeps its place in the order.
    if (turn && !turn->placement.is(lane.placement)) return;
    if (turn) continue;
    turn = std::make_unique<Turn>(*this, id, lane.placement);
    ++lane.waiting;
    ++in_pools_;
    lane.placement.route.pool->submit({turn.get(), 0, 1});
  }
}

// A worker has taken it, and waits.
void StoredRuns::begin(Turn& turn) {
  const auto lane = lanes_.find(turn.placement.job->name());
  if (stopping_ || lane == lanes_.end()) return turn.decided.set();
  const auto run = std::make_shared<std::optional<RunStatus>>();
  const auto change = [&turn, run](Store& store) {
    run->reset();
    if (!store.begin_attempt(turn.id, wall_time())) return;
    turn.params = store.read(turn.id, Stream::params);
    turn.input = store.read(turn.id, Stream::input);
    turn.event = store.event_of(turn.id);
    *run = store.find(turn.id);
  };
  const auto done = [this, &turn, run](const Fault& fault) {
    if (fault) {
      stall();
    } else if (*run) {
      turn.live = std::make_shared<LiveRun>(std::move(**run), listener_);
      stop_waiting(turn);
      questions_.changed(turn.id);
      chores_within(kChorePeriod);
    }
    turn.decided.set();
  };
  keeper_.write({change, done});
}

void StoredRuns::stop_waiting(Turn& turn) {
  turn.stage = Turn::Stage::begun;
  const auto lane = lanes_.find(turn.placement.job->name());
  if (lane != lanes_.end()) --lane->second.waiting;
}

// On any thread.
void StoredRuns::deliver(std::span<core::Result> results) {
  for (const core::Result& result : results) {
    auto* const turn = static_cast<Turn*>(result.slice.packet);
    if (core::is_interruption(result.fate)) {
      turn->interruption = result.fate;
    } else {
      desk_.post([this, turn] { returned(*turn); });
    }
  }
}

void StoredRuns::returned(Turn& turn) {
  --in_pools_;
  if (!turn.live) {
    stop_waiting(turn);
    const auto lane = lanes_.find(turn.placement.job->name());
    if (lane != lanes_.end()) lane->second.may_have_more = true;
    turns_.erase(turns_.find(turn.id));
    return;
  }
  if (turn.ending.state == RunState::interrupted && turn.interruption != core::Fate::ran) {
    const bool too_long = turn.interruption == core::Fate::ran_too_long;
    turn.ending.error = too_long ? "it ran for longer than max_run_ms" : "the server stopped";
  }
  std::string().swap(turn.input);
  save_end(turn);
}

// So that an interrupted run still shows how far it came.
void StoredRuns::save_progress(Turn& turn) {
  const auto output =
      std::make_shared<std::string>(turn.live->output(turn.saved_output, Store::kAll));
  const std::string errors = turn.live->error_tail();
  if (output->empty() && errors == turn.saved_errors) return;
  const auto change = [&turn, output, errors](Store& store) {
    store.append_output(turn.id, turn.saved_output, *output);
    store.set_error_tail(turn.id, errors);
  };
  const auto done = [&turn, output, errors](const Fault& fault) {
    if (fault) return;
    turn.saved_output += output->size();
    turn.saved_errors = errors;
  };
  keeper_.write({change, done});
}

void StoredRuns::save_end(Turn& turn) {
  turn.stage = Turn::Stage::saving;
  const RunStatus run = turn.live->status();
  if (has_ended(run.latest.state)) turn.ending = run.latest;
  const auto retry_at = has_ended(run.latest.state) ? std::nullopt : retry_time(run, turn.ending);
  const auto change = [&turn, retry_at](Store& store) {
    store.append_output(turn.id, turn.saved_output,
                        turn.live->output(turn.saved_output, Store::kAll));
    store.set_error_tail(turn.id, turn.live->error_tail());
    if (retry_at) return store.retry(turn.id, turn.ending, *retry_at);
    store.end(turn.id, turn.ending);
  };
  const auto done = [this, &turn, retry_at](const Fault& fault) {
    questions_.changed(turn.id);
    if (fault) {
      // Its caller can have the result from memory meanwhile.
      if (!retry_at) turn.live->end(turn.ending);
      turn.stage = Turn::Stage::unsaved;
      return stall();
    }
    chores_within(retry_at ? *retry_at - wall_time() : settings_.keep);
    turns_.erase(turns_.find(turn.id));
  };
  keeper_.write({change, done});
}

std::optional<WallTime> StoredRuns::retry_time(const RunStatus& run, const Attempt& attempt) const {
  const auto lane = lanes_.find(run.job);
  const bool went_wrong =
      attempt.state == RunState::failed || attempt.state == RunState::interrupted;
  if (!went_wrong || lane == lanes_.end()) return std::nullopt;
  if (run.earlier.size() >= lane->second.placement.job->settings().retries) return std::nullopt;
  const auto backoff = kFirstBackoff * (1 << std::min<std::size_t>(run.earlier.size(), 10));
  return wall_time() + std::min(backoff, kLongestBackoff);
}

void StoredRuns::plan(core::Instant now) {
  if (keeper_.path().empty()) return;  // There are no settings yet.
  const StoreTotals totals = keeper_.stats().totals;
  if (keeper_.path() != settings_.path && !keeper_.has_writes() && turns_.empty() &&
      (totals.unfinished_bytes == 0 || !keeper_.is_open())) {
    keeper_.move_to(settings_.path);
    chores_due_ = now;
  }
  if (now >= chores_due_) do_chores(now);
}

void StoredRuns::do_chores(core::Instant now) {
  chores_due_ = core::Instant::max();
  for (const auto& [id, turn] : turns_) {
    if (turn->stage == Turn::Stage::begun) save_progress(*turn);
    if (turn->stage == Turn::Stage::unsaved) save_end(*turn);
    if (turn->live) chores_due_ = now + kChorePeriod;
  }

  const auto next = std::make_shared<std::optional<WallTime>>();
  const auto change = [this, next](Store& store) {
    const WallTime time = wall_time();
    if (recovered_ != keeper_.openings() && !stopping_) recover(store);
    if (!keeper_.stats().error.empty()) store.file().touch();
    store.release_retries(time);
    store.trim(time - settings_.keep, settings_.max_bytes);
    *next = store.first_retry();
    if (const auto oldest = store.oldest_end()) {
      // Runs that end close together go together.
      const WallTime expiry = *oldest + settings_.keep;
      *next = std::min(next->value_or(WallTime::max()), expiry > time ? expiry + 100ms : time);
    }
  };
  const auto done = [this, next](const Fault& fault) {
    if (fault) {
      questions_.all_changed();
      return stall();
    }
    stalled_ = false;
    if (std::exchange(recovered_, keeper_.openings()) != keeper_.openings())
      questions_.all_changed();
    for (auto& [job, lane] : lanes_) lane.may_have_more = true;
    if (*next) chores_within(std::min(**next - wall_time(), kLongestRest));
  };
  keeper_.write({change, done});
}

// Settles the runs that nothing else would: those that were running when a server died, and those
// whose job has gone.
void StoredRuns::recover(Store& store) const {
  const Attempt cut_short{.state = RunState::interrupted,
                          .ended_at = wall_time(),
                          .error = "the server ended while it ran"};
  for (const std::string& id : store.running()) {
    if (turns_.contains(id)) continue;
    const RunStatus run = store.find(id).value();
    const auto retry_at = retry_time(run, cut_short);
    log::warn("run {} of job {} was interrupted when the server ended{}", id, run.job,
              retry_at ? ", and will be tried again" : "");
    if (retry_at) {
      store.retry(id, cut_short, *retry_at);
    } else {
      store.end(id, cut_short);
    }
  }
  for (const std::string& job : store.jobs()) {
    if (lanes_.contains(job)) continue;
    const std::string why = "the job " + job + " is no longer in the config";
    const int failed = store.fail_queued(job, why, wall_time());
    if (failed > 0) log::warn("{} queued runs have failed: {}", failed, why);
  }
}

void StoredRuns::chores_within(core::Duration delay) {
  chores_due_ = std::min(chores_due_, core::Clock::now() + delay);
}

void StoredRuns::stall() {
  stalled_ = true;
  chores_due_ = core::Clock::now() + kChorePeriod;
}

}  // namespace tidepool::service
