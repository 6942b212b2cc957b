// The registry's answers to questions about runs.

#include <algorithm>
#include <utility>

#include "service/runs/registry.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kUnderWayShown = 10;

Waiters::Choice numbered(std::uint64_t question) {
  return [question](const Waiter& waiter) { return waiter.number == question; };
}

}  // namespace

// An attached run is forgotten as it ends, though its program may take a while to go.
bool Registry::is_findable(const Entry& entry) {
  return entry.run.stage != Run::Stage::ended || entry.run.is_stored || entry.is_followed;
}

void Registry::ask(Waiter waiter) {
  const std::string id = waiter.query.id;
  Entry* const entry = find(id);
  if (!is_run_id(id) || (entry && !is_findable(*entry))) {
    return later([then = std::move(waiter.then)] { then(unknown_run()); });
  }
  if (entry && waiter.wants == Waiter::Wants::output) {
    entry->is_followed |= entry->status().is_readable_by(waiter.query.asker);
  }
  const std::uint64_t question = waiters_.add(std::move(waiter)).number;
  if (sweep_due_ == core::Instant::max()) {
    sweep_due_ = host_.now().steady + kSweepPeriod;
    wants_wake_ = true;
  }
  if (entry) return touched_.push_back(entry);
  with_store([this, id, question] { consult_store(id, question); });
}

// A store that is not open is first looked for again, since someone may have mended it.
void Registry::with_store(std::function<void()> use) {
  if (store_is_open_) return use();
  waiting_for_store_.push_back(std::move(use));
  wants_wake_ = true;
}

void Registry::consult_store(const std::string& id, std::uint64_t question) {
  const Waiter* const waiter = waiters_.find(id, numbered(question));
  if (!waiter) return;
  if (Entry* const entry = find(id)) return touched_.push_back(entry);
  if (!store_is_open_) return waiters_.refuse(id, why_not_found(), numbered(question));
  if (waiter->wants == Waiter::Wants::cancel) {
    to_fetch_.insert(id);
    wants_wake_ = true;
    return;
  }
  later([&host = host_, lookup = Lookup{id, question, waiter->wants != Waiter::Wants::status,
                                        waiter->query.abandoned}] { host.look_up(lookup); });
}

net::Error Registry::why_not_found() const {
  if (store_is_open_ || !store_exists_) return unknown_run();
  return {net::ErrorCode::unavailable, store_.error};
}

// The waiter was there before the store was read, so it has missed no change since.
void Registry::found(const Lookup& lookup, const LookupResult& result) {
  if (Entry* const entry = find(lookup.id)) return touched_.push_back(entry);
  if (const auto* run = std::get_if<LoadedRun>(&result)) {
    return waiters_.answer({run->record, run->output, is_stopping_}, numbered(lookup.question));
  }
  const auto& error = std::get<net::Error>(result);
  waiters_.refuse(lookup.id, error, numbered(lookup.question));
  if (error.code != net::ErrorCode::unavailable) return;
  maintenance_due_ = core::Instant::min();
  wants_wake_ = true;
}

void Registry::ask_again() {
  std::vector<std::pair<std::string, std::uint64_t>> questions;
  waiters_.for_each(
      [&](const Waiter& waiter) { questions.emplace_back(waiter.query.id, waiter.number); });
  for (auto& question : questions) {
    with_store(
        [this, question = std::move(question)] { consult_store(question.first, question.second); });
  }
}

const Waiter* Registry::canceller_of(const RunStatus& run) const {
  if (waiters_.is_empty()) return nullptr;
  return waiters_.find(run.id, [&](const Waiter& waiter) {
    return waiter.wants == Waiter::Wants::cancel && run.is_cancellable_by(waiter.query.asker);
  });
}

void Registry::list(Listing listing) {
  with_store([this, listing = std::move(listing)]() mutable {
    const RunFilter& filter = listing.filter;
    auto place = filter.before.empty() ? entries_.end() : entries_.lower_bound(filter.before);
    while (place != entries_.begin() && listing.runs.size() < filter.limit) {
      const Run& run = (--place)->second->run;
      const RunStatus& status = run.record.status;
      const bool is_forgotten = !run.is_stored && run.stage == Run::Stage::ended;
      const bool store_knows =
          status.detached && run.is_stored && (run.is_saved() || !run.may_be_shown());
      if (is_forgotten || store_knows || !status.is_readable_by(listing.asker)) continue;
      if (run.is_stored || filter.admits(status)) listing.known.insert(status.id);
      if (filter.admits(status)) listing.runs.emplace_back(status).abridge();
    }
    listing.has_store = store_is_open_;
    if (store_exists_ && !store_is_open_) listing.store_error = store_.error;
    later(
        [&host = host_, listing = std::move(listing)]() mutable { host.list(std::move(listing)); });
  });
}

core::Duration Registry::longest_grace() const {
  core::Duration longest{};
  for (const auto& [id, entry] : entries_) {
    if (!entry->run.has_task) continue;
    longest = std::max<core::Duration>(longest, entry->placement->settings->grace);
  }
  return longest;
}

StoreStats Registry::stats() const {
  StoreStats stats = store_;
  for (const auto& [job, queue] : queues_) {
    if (queue.failed_without_job > 0) stats.failed_without_job[job] = queue.failed_without_job;
  }
  return stats;
}

std::vector<ScheduleStats> Registry::schedules(const std::string& job) const {
  return scheduler_.stats(job);
}

void Registry::describe(std::vector<JobStats>& jobs) {
  const core::Instant now = host_.now().steady;
  std::map<const JobQueue*, JobStats*> by_queue;
  for (JobStats& job : jobs) {
    const JobQueue& queue = queues_[job.name];
    by_queue[&queue] = &job;
    if (queue.placement) job.max_concurrent = queue.placement->settings->max_concurrent;
    job.queued = queue.stored.queued;
    job.refused_for_room = queue.refused_for_room;
    if (queue.stored.queued > 0) job.held_back = queue.backoff.cause(now);
    if (queue.stored.last_state) job.last_stored_state = name_of(*queue.stored.last_state);
    if (queue.stored.last_end) {
      job.last_stored_end = std::chrono::floor<std::chrono::seconds>(*queue.stored.last_end);
    }
    job.schedules = scheduler_.stats(job.name);
  }
  for (const auto& [id, entry] : entries_) {
    const auto found = by_queue.find(entry->queue);
    if (found == by_queue.end()) continue;
    JobStats& job = *found->second;
    const RunStatus& run = entry->status();
    if (!run.detached && run.latest.state == RunState::queued) ++job.waiting;
    if (entry->run.stage != Run::Stage::running || ++job.running > kUnderWayShown) continue;
    job.under_way.push_back({entry->number, entry->began, *run.latest.started_at, run.peer,
                             run.caller.name, run.detached ? run.earlier.size() + 1 : 0});
  }
  for (JobStats& job : jobs) {
    std::ranges::sort(job.under_way, {}, &RunSketch::number);
    job.running = std::min(job.running, job.lent_processes.value_or(job.running));
  }
}

}  // namespace tidepool::service
