// The registry's dealings with the store: what goes into a batch, and what its report means.

#include <algorithm>
#include <utility>

#include "core/log.h"
#include "service/runs/registry.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using Keep = RunFolder::Keep;
using Outcome = WriteResult::Outcome;

constexpr const char* kScheduleCaller = "schedule";
constexpr const char* kNoticeCaller = "on_failure";

constexpr core::Duration kRetryWritesAfter = 1s;

// The wall clock may be set at any time, so a wait for one of its times is taken in pieces.
constexpr std::chrono::milliseconds kLongestExpiryWait = 60s, kLongestScheduleWait = 2s;

// So that one batch holds up the next for only a moment.
constexpr std::uint64_t kMostAddedBytes = 32 << 20;
constexpr std::size_t kMostRetries = 256, kMostFailedWithoutJob = 256;

bool wants_to_cancel(const Waiter& waiter) { return waiter.wants == Waiter::Wants::cancel; }

}  // namespace

std::optional<StoreBatch> Registry::next_batch() {
  if (!is_configured_) return std::nullopt;
  StoreBatch batch{.now = host_.now(), .settings = settings_, .may_move = may_move()};
  const core::Instant now = batch.now.steady;
  handle_timers(now);
  const bool is_stalled = now < stalled_until_;
  if (!is_stalled) {
    changed_.merge(unsaved_);
    unsaved_.clear();
  }
  plan_writes(batch);
  batch.fetches.assign(to_fetch_.begin(), to_fetch_.end());
  to_fetch_.clear();
  if (!is_stalled && !is_stopping_ && !store_path_.empty()) {
    while (!retries_.empty() && retries_.begin()->first <= now &&
           batch.retries.size() < kMostRetries) {
      batch.retries.push_back(std::move(retries_.extract(retries_.begin()).mapped()));
    }
    plan_schedules(batch);
    plan_windows(batch);
  }
  is_committing_ = now >= maintenance_due_ || !waiting_for_store_.empty() ||
                   !batch.writes.empty() || !batch.fetches.empty() || !batch.retries.empty() ||
                   !batch.ticks.empty() || !batch.old_schedules.empty() || !batch.windows.empty();
  if (!is_committing_) return std::nullopt;
  maintenance_due_ = core::Instant::max();
  return batch;
}

core::Instant Registry::next_due() {
  if (!is_configured_) return core::Instant::max();
  const Moment now = host_.now();
  core::Instant due = std::min({maintenance_due_, output_due_, sweep_due_});
  if (!lingering_.empty())
    due = std::min(due, *entries_.at(lingering_.front().first)->lingers_until);
  if (now.steady < stalled_until_) return std::min(due, stalled_until_);
  if (!unsaved_.empty()) return now.steady;
  if (is_stopping_) return due;
  if (unseen_awaited_until_ > last_planned_) due = std::min(due, unseen_awaited_until_);
  if (!retries_.empty()) due = std::min(due, retries_.begin()->first);
  for (const auto& [job, queue] : queues_) {
    if (queue.backoff.until() > last_planned_) due = std::min(due, queue.backoff.until());
  }
  if (const auto next = is_paused_ ? std::nullopt : scheduler_.next()) {
    due = std::min(due, now.steady + std::clamp(*next - now.wall, 0ms, kLongestScheduleWait));
  }
  return due;
}

void Registry::handle_timers(core::Instant now) {
  last_planned_ = now;
  while (!lingering_.empty() && entries_.at(lingering_.front().first)->lingers_until <= now) {
    forget_oldest_lingering();
  }
  if (now >= sweep_due_) {
    waiters_.drop_abandoned();
    sweep_due_ = waiters_.is_empty() ? core::Instant::max() : now + kSweepPeriod;
  }
  // So that an interrupted run still shows how far it came.
  if (now >= output_due_) {
    changed_.insert(with_new_output_.begin(), with_new_output_.end());
    output_due_ = core::Instant::max();
  }
}

void Registry::plan_writes(StoreBatch& batch) {
  std::uint64_t added_bytes = 0;
  for (auto id = changed_.begin(); id != changed_.end();) {
    const Entry& entry = *entries_.at(*id);
    const Run& run = entry.run;
    const bool adds = run.stage == Run::Stage::storing;
    if (adds && added_bytes > kMostAddedBytes) {
      ++id;
      continue;
    }
    with_new_output_.erase(*id);
    id = changed_.erase(id);
    if (!run.is_stored) continue;
    RunWrite& write =
        batch.writes.emplace_back(RunWrite{.record = run.record,
                                           .version = run.version,
                                           .reads_input = run.stage == Run::Stage::starting,
                                           .output = entry.output});
    if (adds) {
      write.kind = RunWrite::Kind::add;
      write.input = entry.input;
      write.repeats_failure = entry.repeats_failure;
      added_bytes += entry.unwritten_bytes;
    } else if (!entry.status().detached && !entry.store_has_end) {
      write.kind = RunWrite::Kind::history;
    }

    const RunStatus& status = entry.status();
    const bool is_notice = status.caller.is({net::Principal::Kind::server, kNoticeCaller});
    const auto& job = entry.queue->placement;
    const std::string& notified = job ? job->settings->on_failure : run.record.on_failure;
    if (status.went_wrong() && !entry.store_has_end && !is_notice && !notified.empty()) {
      write.notice = new_run(notified, kNoticeCaller, "", to_json(status));
    }
  }
}

void Registry::plan_schedules(StoreBatch& batch) {
  batch.old_schedules =
      scheduler_.obsolete([this](const std::string& job) { return is_awaited(job); });
  for (Scheduler::Due& due : scheduler_.due(is_paused_ ? WallTime::min() : batch.now.wall)) {
    NewRun run = new_run(due.job, kScheduleCaller, std::move(due.params), "");
    run.record.schedule = due.key;
    batch.ticks.push_back({std::move(due.key), due.since, due.time, std::move(run)});
  }
}

void Registry::plan_windows(StoreBatch& batch) {
  const auto ask_for_more = [&](const std::string& job, const JobQueue& queue) {
    if (queue.may_feed(batch.now.steady) && queue.in_pool <= queue.window() / 2) {
      batch.windows[job] = {queue.window()};
    }
  };
  for (const auto& [job, queue] : queues_) {
    if (queue.stored.ready > queue.in_pool) ask_for_more(job, queue);
    if (queue.stored.queued > 0 && has_left(job))
      batch.windows[job] = {kMostFailedWithoutJob, true};
  }
  for (const RunWrite& write : batch.writes) {
    const std::string& job = write.record.status.job;
    if (write.kind == RunWrite::Kind::add) ask_for_more(job, queues_.at(job));
  }
}

NewRun Registry::new_run(const std::string& job, const char* caller, std::string params,
                         std::string input) {
  const auto placement = placement_of(job);
  ShownParams shown = placement ? host_.show(*placement, params) : ShownParams();
  const WallTime now = host_.now().wall;
  return {{.status = {.id = ids_.next(now),
                      .job = job,
                      .caller = {net::Principal::Kind::server, caller},
                      .detached = true,
                      .queued_at = now,
                      .params = std::move(shown.json)},
           .has_secret = shown.has_secret},
          {std::move(params), std::make_shared<Spool>(std::move(input))}};
}

void Registry::committed(const StoreBatch& batch, StoreReport report) {
  const core::Instant now = host_.now().steady;
  is_committing_ = false;
  store_path_ = std::move(report.path);
  store_exists_ = report.exists;
  const bool was_open = std::exchange(store_is_open_, report.exists && report.contents);
  store_.error = std::move(report.error);
  if (!store_.error.empty()) last_write_error_ = store_.error;

  bool stalls = !report.contents || !report.released_retries;
  for (std::size_t i = 0; i < batch.writes.size(); ++i) {
    stalls |= !take_result(batch.writes[i], std::move(report.results[i]));
  }
  if (!report.released_retries) {
    for (const std::string& id : batch.retries) retries_.emplace(now, id);
  }
  if (stalls) {
    stalled_until_ = now + kRetryWritesAfter;
  }
  settle_touched();

  const bool has_changed =
      was_open != store_is_open_ || (report.contents && report.contents->is_new);
  if (report.contents) take_contents(batch, std::move(*report.contents));
  for (const std::string& id : batch.fetches) {
    if (!find(id)) waiters_.refuse(id, why_not_found(), wants_to_cancel);
  }
  if (has_changed) ask_again();
  for (const auto& use : std::exchange(waiting_for_store_, {})) use();

  if (!store_.error.empty() || store_path_ != settings_.path) {
    const bool can_move_now = store_path_ != settings_.path && !batch.may_move && may_move();
    maintenance_due_ = std::min(maintenance_due_, can_move_now ? now : now + kRetryWritesAfter);
  }
}

// False if the store has failed a change to a run that it already had.
bool Registry::take_result(const RunWrite& write, WriteResult result) {
  Entry* const entry = find(write.record.status.id);
  if (!entry) return true;
  if (write.kind == RunWrite::Kind::add) {
    acknowledge(*entry, std::move(result));
    return true;
  }
  const bool saved = result.outcome == Outcome::saved;
  if (result.outcome == Outcome::missing) {
    entry->folder->keep(Keep::nothing);
    apply(*entry, run_event::Lost{});
    return true;
  }
  if (saved && has_ended(write.record.status.latest.state)) {
    entry->store_has_end = true;
    entry->store_has_output = result.has_output;
    entry->folder->keep(result.has_files ? Keep::results : Keep::nothing);
  }
  if (saved && write.reads_input) entry->input = std::move(result.input);
  apply(*entry, run_event::Written{write.version, saved});
  if (entry->run.is_saved()) {
    unsaved_.erase(entry->id());
    count_unwritten(*entry, 0);
  } else if (!saved) {
    unsaved_.insert(entry->id());
  }
  return saved;
}

void Registry::acknowledge(Entry& entry, WriteResult result) {
  using net::ErrorCode;
  std::variant<RunStatus, net::Error> answer = net::Error{ErrorCode::unavailable, store_.error};
  if (result.outcome == Outcome::saved) {
    answer = entry.status();
  } else if (result.outcome == Outcome::repeat) {
    answer = std::move(result.first);
  } else if (result.outcome == Outcome::conflict) {
    answer = net::Error{ErrorCode::conflict,
                        "this Idempotency-Key came before with other params or input"};
  } else if (result.outcome == Outcome::no_room) {
    count_refusal_for_room(entry.status().job);
    answer = net::Error{ErrorCode::busy,
                        fmt::format("unfinished runs would take more than runs.max_bytes ({})",
                                    settings_.max_bytes)};
  }
  later([then = std::exchange(entry.starter, {}), answer = std::move(answer)]() mutable {
    tell(then, std::move(answer));
  });
  if (result.outcome != Outcome::saved) return forget(entry);
  entry.folder->keep(Keep::everything);
  apply(entry, run_event::Written{entry.run.version, true});
}

void Registry::take_contents(const StoreBatch& batch, StoreReport::Contents contents) {
  const Moment now = host_.now();
  store_.totals = contents.totals;
  for (auto& [job, queue] : queues_) queue.stored = {};
  for (const auto& [job, totals] : contents.jobs) queues_[job].stored = totals;
  scheduler_.update(contents.schedules);
  if (contents.is_new) {
    ids_.follow(contents.newest_id);
    retries_.clear();
    for (const auto& [id, entry] : entries_) apply(*entry, run_event::Doubted{});
    for (LoadedRun& run : contents.unsettled) recover(std::move(run));
  }

  for (auto& [id, record] : contents.fetched) {
    if (find(id)) continue;
    if (!has_ended(record.status.latest.state) && canceller_of(record.status)) {
      load(std::move(record));
      continue;
    }
    const RunOutput none;
    waiters_.answer({record, none}, wants_to_cancel);
  }
  settle_touched();
  if (!is_stopping_ && now.steady >= stalled_until_) {
    for (auto& [job, records] : contents.windows) {
      if (batch.windows.at(job).with_backing_off == has_left(job)) feed(job, std::move(records));
    }
  }

  if (!contents.first_end) return;
  // The extra 100 ms lets one batch delete the runs that expire close together.
  const WallTime expiry = *contents.first_end + settings_.keep;
  const bool is_overdue = contents.totals.bytes > settings_.max_bytes || expiry <= now.wall;
  const auto wait = is_overdue ? 0ms : std::min(expiry - now.wall + 100ms, kLongestExpiryWait);
  maintenance_due_ = std::min(maintenance_due_, now.steady + (store_.error.empty() ? wait : 1s));
}

Registry::Entry& Registry::load(RunRecord record) {
  const RunStatus& status = record.status;
  const bool may_have_files = !record.input_files.empty() || !status.earlier.empty() ||
                              status.latest.state == RunState::running;
  auto folder = host_.folder(record.folder_name(), may_have_files);
  folder->keep(Keep::everything);
  return insert(run_from_store(std::move(record), host_.now()), std::move(folder));
}

void Registry::recover(LoadedRun run) {
  if (find(run.record.status.id)) return;
  Entry& entry = load(std::move(run.record));
  if (entry.run.stage != Run::Stage::running) return;
  entry.output = std::move(run.output);
  finish(entry, {RunState::interrupted, "the server ended while it ran"});
  log::warn("run {} of job {} was interrupted when the server ended{}", entry.id(),
            entry.status().job, entry.status().retry_at ? ", and will be tried again" : "");
}

void Registry::feed(const std::string& job, std::vector<RunRecord> records) {
  JobQueue& queue = queues_.at(job);
  const bool fails = has_left(job);
  if (!fails && !queue.may_feed(host_.now().steady)) return;
  for (RunRecord& record : records) {
    if (find(record.status.id)) continue;
    if (!fails && queue.in_pool >= queue.window()) return;
    Entry& entry = load(std::move(record));
    if (!fails) {
      entry.placement = queue.placement;
      apply(entry, run_event::Placed{});
      continue;
    }
    const std::string why = "the job " + job + " is no longer in the config";
    if (queue.failed_without_job++ == 0) {
      log::warn("{} queued runs have failed: {}", queue.stored.queued, why);
    }
    apply(entry, run_event::Ended{{.error = why}});
  }
}

bool Registry::is_awaited(const std::string& job) const {
  const auto queue = queues_.find(job);
  const bool is_unseen = queue == queues_.end() || !queue->second.has_been_in_force;
  return awaited_.contains(job) || (is_unseen && last_planned_ < unseen_awaited_until_);
}

bool Registry::has_left(const std::string& job) const {
  return !placement_of(job) && !is_awaited(job);
}

bool Registry::may_move() const {
  if (store_path_ == settings_.path) return false;
  const auto is_stored = [](const auto& entry) {
    return entry.second->run.is_stored && !entry.second->lingers_until;
  };
  return (store_.totals.unfinished_bytes == 0 || !store_is_open_) &&
         (!store_is_open_ || std::ranges::none_of(entries_, is_stored));
}

}  // namespace tidepool::service
