#include "service/runs/registry.h"

#include <algorithm>
#include <utility>

#include "core/log.h"
#include "service/runs/store/run_rules.h"

namespace tidepool::service {
namespace {

using Stage = Run::Stage;

// A connection's budget no longer counts a START once its client has left.
constexpr std::uint64_t kMostUnwrittenStarts = 256 << 20;
constexpr std::uint64_t kMostUnwrittenHistory = 64 << 20;

// So that a follower can come back for the last of an output that the store does not have.
constexpr std::chrono::seconds kLinger{60};
constexpr std::size_t kMostLingering = 1024, kMostLingeringBytes = 64 << 20;

// What a job that takes large input may hold of an output that the disk will not have.
constexpr std::uint64_t kMostUnspooledOutput = 16 << 20;

constexpr std::chrono::seconds kOutputSavePeriod{1};

void keep_end(std::string& end, std::string_view more, std::size_t most) {
  end += more.substr(more.size() - std::min(more.size(), most));
  if (end.size() > most) end.erase(0, end.size() - most);
}

std::uint64_t bytes_in_memory(const RunRecord& record, const RunOutput& output) {
  constexpr std::uint64_t kEntryBytes = 2048;
  return kEntryBytes + record.status.params.size() + record.status.latest.error.size() +
         output.errors.size() + output.end.size() +
         (output.bytes && output.bytes->is_in_memory() ? output.bytes->size() : 0);
}

std::size_t* counter_of(const Run& run, JobQueue& queue) {
  if (!run.record.status.detached) return nullptr;
  if (run.stage == Stage::in_pool) return &queue.in_pool;
  return run.stage == Stage::ready ? &queue.returning : nullptr;
}

}  // namespace

Effects Registry::take_effects() {
  settle_touched();
  if (std::exchange(wants_wake_, false)) later([&host = host_] { host.wake(); });
  return std::exchange(effects_, {});
}

std::shared_ptr<const Placement> Registry::placement_of(const std::string& job) const {
  const auto queue = queues_.find(job);
  if (queue != queues_.end() && queue->second.placement) return queue->second.placement;
  const auto expected = expected_.find(job);
  return expected == expected_.end() ? nullptr : expected->second;
}

void Registry::call(Submission submission, std::shared_ptr<Attachment> caller, Then<RunView> then) {
  Entry& entry = admit(std::move(submission), Stage::ready);
  entry.attachment = std::move(caller);
  entry.caller = std::move(then);
  apply(entry, run_event::Placed{});
}

// The store is read first, since the run's id must sort after those that it has.
void Registry::start(Submission submission, Then<RunStatus> then) {
  with_store([this, submission = std::move(submission), then = std::move(then)]() mutable {
    net::Error refusal{net::ErrorCode::unavailable, store_.error};
    if (unwritten_starts_ > kMostUnwrittenStarts) {
      refusal = {net::ErrorCode::busy, "too many runs are waiting to be written to disk"};
    } else if (store_is_open_ || !store_exists_) {
      return admit_detached(std::move(submission), std::move(then));
    }
    later([then = std::move(then), refusal, freed_outside_the_lock = std::move(submission)] {
      then(refusal);
    });
  });
}

void Registry::admit_detached(Submission submission, Then<RunStatus> then) {
  submission.record.status.detached = true;
  Entry& entry = admit(std::move(submission), Stage::storing);
  entry.starter = std::move(then);
  entry.run.is_stored = true;
  entry.run.version = 1;
  count_unwritten(entry, request_bytes_of(entry.run.record, entry.input));
  changed_.insert(entry.id());
  wants_wake_ = true;
}

void Registry::caller_left(const std::string& id) {
  Entry* const entry = find(id);
  if (!entry) return;
  if (entry->run.stage == Stage::ready) {
    later([pool = entry->placement->pool] { pool->count_unrun(core::Outcome::withdrawn, 1); });
  }
  apply(*entry, run_event::Ended{{RunState::cancelled, "its caller left"}});
}

void Registry::resume(const std::string& id) {
  if (Entry* const entry = find(id)) apply(*entry, run_event::Placed{});
}

void Registry::count_refusal_for_room(const std::string& job) {
  JobQueue& queue = queues_[job];
  ++queue.refused_for_room;
  if (!queue.placement) return;
  later([pool = queue.placement->pool] { pool->count_unrun(core::Outcome::busy, 1); });
}

bool Registry::have_one_caller(const std::string& id, const std::string& other) const {
  return entries_.at(id)->status().caller.is(entries_.at(other)->status().caller);
}

void Registry::taken(const std::string& id) {
  Entry& entry = *entries_.at(id);
  const config::JobSettings& job = *entry.placement->settings;
  RunRecord& record = entry.run.record;
  record.reply = job.reply;
  record.retries = job.retries;
  record.on_failure = job.on_failure;
  bool keeps_history = !entry.status().detached && job.history;
  if (keeps_history && unwritten_history_ > kMostUnwrittenHistory) {
    static log::Throttle gaps;
    gaps.warn("run {} is left out of the history, since the store is far behind", id);
    keeps_history = false;
  }
  apply(entry, run_event::Taken{keeps_history});
}

void Registry::given_back(const std::string& id, RunInput input) {
  Entry& entry = *entries_.at(id);
  if (entry.run.stage == Stage::running) entry.input = std::move(input);
  apply(entry, run_event::GivenBack{});
}

void Registry::wrote(const std::string& id, std::string_view output_end, std::string_view errors) {
  Entry& entry = *entries_.at(id);
  if (!entry.output.bytes) return;
  if (entry.run.stage == Stage::running)
    keep_end(entry.output.end, output_end, RunOutput::kEndBytes);
  keep_end(entry.output.errors, errors, RunOutput::kErrorBytes);
  touched_.push_back(&entry);
  if (!entry.run.is_stored) return;
  with_new_output_.insert(id);
  if (output_due_ != core::Instant::max()) return;
  output_due_ = host_.now().steady + kOutputSavePeriod;
  wants_wake_ = true;
}

void Registry::finished(const std::string& id, RunEnd end, std::shared_ptr<const Spool> reply) {
  Entry& entry = *entries_.at(id);
  if (entry.run.stage == Stage::running) {
    entry.output.reply = std::move(reply);
    if (end.exit_code) entry.queue->backoff.forget_cause();
    finish(entry, std::move(end));
  } else if (!end.files.empty() || with_new_output_.contains(id)) {
    apply(entry, run_event::Amended{std::move(end.files)});
  }
}

void Registry::finish(Entry& entry, RunEnd end) {
  const auto& job = entry.queue->placement;
  std::size_t retries = job ? job->settings->retries : entry.run.record.retries;
  if (has_left(entry.status().job)) retries = 0;
  apply(entry, run_event::Finished{std::move(end), retries});
}

bool Registry::not_started(const std::string& id, StartTrouble trouble) {
  Entry& entry = *entries_.at(id);
  if (!entry.status().detached || !entry.run.is_stored) return false;
  const core::Instant now = host_.now().steady;
  StartBackoff& backoff = entry.queue->backoff;
  if (backoff.cause(now).empty()) {
    log::warn("the queued runs of job {} wait, since it cannot start: {}", entry.status().job,
              trouble.cause);
  }
  if (!backoff.note(std::move(trouble), now)) return false;
  apply(entry, run_event::NotStarted{});
  return true;
}

void Registry::returned(const std::string& id, core::Fate fate) {
  Entry& entry = *entries_.at(id);
  const bool detached = entry.status().detached;
  if (core::is_interruption(fate)) {
    RunEnd end{RunState::interrupted, net::error_for(fate).why};
    if (entry.run.stage == Stage::running) return finish(entry, std::move(end));
    if (detached) return put_back(*entry.queue);
    return apply(entry, run_event::Ended{std::move(end)});
  }
  // A run comes back still running only if its worker ran out of memory.
  if (entry.run.stage == Stage::running)
    finish(entry, {.error = "the server had no memory for it"});
  apply(entry, run_event::Returned{});
  if (detached || entry.run.stage != Stage::ready) return;
  if (fate != core::Fate::postponed) return refuse(entry, net::error_for(fate));
  later([task = entry.task] { task->postponed(); });
}

// It never started, so its caller gets an error and no run.
void Registry::refuse(Entry& entry, net::Error error) {
  apply(entry, run_event::Ended{{.error = error.why}});
  later([then = std::exchange(entry.caller, {}), error = std::move(error)] { then(error); });
}

void Registry::expect(const RunSetup& setup) {
  expected_.clear();
  for (const auto& [job, placement] : setup.jobs) {
    if (!placement_of(job)) expected_[job] = std::make_shared<const Placement>(placement);
  }
}

void Registry::adopt(RunSetup setup) {
  if (is_configured_ && setup.store.path != settings_.path && store_.totals.unfinished_bytes > 0) {
    log::warn("runs.path will change once {} has no unfinished runs", core::to_utf8(store_path_));
  }
  scheduler_.configure(setup, host_.now().wall);
  for (const auto& [job, placement] : setup.jobs) queues_.try_emplace(job);
  for (auto& [job, queue] : queues_) {
    const auto wanted = setup.jobs.find(job);
    const bool stays = wanted != setup.jobs.end();
    if (queue.placement ? stays && *queue.placement == wanted->second : !stays) continue;
    later([freed_outside_the_lock = queue.placement] {});
    queue.placement = stays ? std::make_shared<const Placement>(wanted->second) : nullptr;
    queue.backoff = {};
    queue.has_been_in_force = true;
    if (stays) queue.failed_without_job = 0;
    put_back(queue);
  }
  later([freed_outside_the_lock = std::exchange(expected_, {})] {});
  awaited_ = std::move(setup.awaited_jobs);
  if (!is_configured_) started_ = host_.now().steady;
  unseen_awaited_until_ = started_ + setup.wait_for_unseen_jobs;
  settings_ = std::move(setup.store);
  is_configured_ = wants_wake_ = true;
  maintenance_due_ = core::Instant::min();
}

void Registry::set_paused(bool paused) {
  is_paused_ = paused;
  wants_wake_ = true;
}

void Registry::stop_starting() {
  if (std::exchange(is_stopping_, true)) return;
  for (const auto& [job, queue] : queues_) put_back(queue);
  ask_again();
}

void Registry::kill_programs() {
  for (const auto& [id, entry] : entries_) {
    if (entry->run.stage == Stage::running) {
      finish(*entry, {RunState::interrupted, net::error_for(core::Fate::stopped_running).why});
    }
    if (entry->run.has_task) later([task = entry->task] { task->kill(); });
  }
}

void Registry::let_go() {
  settle_touched();
  if (!unsaved_.empty()) {
    log::error("the latest changes to {} runs could not be stored", unsaved_.size());
  }
  waiters_.refuse_all(net::error_for(core::Fate::pool_stopped));
  for (auto& [job, queue] : queues_) later([placement = std::move(queue.placement)] {});
  later([entries = std::exchange(entries_, {}), expected = std::exchange(expected_, {}),
         waiting = std::exchange(waiting_for_store_, {})] {});
  lingering_.clear();
  unsaved_.clear();
  is_configured_ = false;
}

Registry::Entry* Registry::find(const std::string& id) {
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? nullptr : entry->second.get();
}

Registry::Entry& Registry::admit(Submission submission, Stage stage) {
  RunStatus& status = submission.record.status;
  status.queued_at = host_.now().wall;
  status.id = ids_.next(status.queued_at);
  auto folder = submission.folder ? std::move(submission.folder) : host_.folder(status.id, false);
  Entry& entry = insert({std::move(submission.record), stage}, std::move(folder));
  entry.input = std::move(submission.input);
  entry.placement = std::move(submission.placement);
  entry.repeats_failure = submission.repeats_failure;
  return entry;
}

Registry::Entry& Registry::insert(Run run, std::shared_ptr<RunFolder> folder) {
  JobQueue& queue = queues_[run.record.status.job];
  const auto entry = std::make_shared<Entry>(Entry{.run = std::move(run), .queue = &queue});
  entry->folder = std::move(folder);
  entries_.emplace_hint(entries_.end(), entry->id(), entry);
  if (std::size_t* const counter = counter_of(entry->run, queue)) ++*counter;
  touched_.push_back(entry.get());
  return *entry;
}

void Registry::apply(Entry& entry, RunEvent event) {
  Run& run = entry.run;
  if (std::size_t* const counter = counter_of(run, *entry.queue)) --*counter;
  tasks_ -= run.has_task ? 1 : 0;
  const bool may_lose_place = entry.status().detached && run.stage >= Stage::in_pool &&
                              !std::holds_alternative<run_event::PutBack>(event);
  const RunActions actions = next_step(run, std::move(event), host_.now());
  if (std::size_t* const counter = counter_of(run, *entry.queue)) ++*counter;
  tasks_ += run.has_task ? 1 : 0;
  touched_.push_back(&entry);

  if (run.stage != Stage::running && entry.output.bytes) {
    entry.output.bytes->close();
    if (run.stage != Stage::ended) later([old_attempt = std::exchange(entry.output, {})] {});
  }
  if (actions.submit) {
    if (!entry.task) entry.task = host_.prepare(entry.id(), entry.placement, entry.attachment);
    later([task = entry.task] { task->submit(); });
  }
  if (actions.withdraw) {
    const auto fate = run.stage == Stage::ended ? core::Fate::client_left : core::Fate::postponed;
    later([task = entry.task, fate] { task->withdraw(fate); });
  }
  if (actions.launch) launch(entry);
  if (actions.dismiss) later([task = entry.task] { task->decide(std::nullopt); });
  if (actions.stop && entry.task) later([task = entry.task] { task->stop(); });
  if (actions.write) changed_.insert(entry.id());
  if (actions.write && run.stage == Stage::ended && !entry.status().detached) {
    count_unwritten(entry, bytes_in_memory(run.record, entry.output));
  }
  wants_wake_ = wants_wake_ || actions.write || entry.status().detached;

  // Those that were behind it must not start before it.
  if (may_lose_place && run.stage == Stage::ready) put_back(*entry.queue);
}

void Registry::launch(Entry& entry) {
  const config::JobSettings& job = *entry.placement->settings;
  const RunRecord& record = entry.run.record;
  entry.output.bytes = std::make_shared<Spool>(
      Spool::Overflow{entry.folder, RunFolder::output_of(record.status.earlier.size() + 1),
                      job.max_input_bytes ? kMostUnspooledOutput : job.max_output_bytes});
  entry.number = ++entry.queue->launched;
  entry.began = host_.now().steady;
  later([task = entry.task, order = LaunchOrder{record, std::move(entry.input), entry.folder,
                                                entry.output.bytes, entry.number}]() mutable {
    task->decide(std::move(order));
  });
}

void Registry::put_back(const JobQueue& queue) {
  for (const auto& [id, entry] : entries_) {
    if (entry->queue == &queue && entry->status().detached) apply(*entry, run_event::PutBack{});
  }
}

// The pointers stay valid: an effect owns each forgotten entry until the lock has been released.
void Registry::settle_touched() {
  while (!touched_.empty()) {
    Entry& entry = *touched_.back();
    touched_.pop_back();
    if (entry.queue) settle(entry);
  }
}

// Answers whoever can now be answered, and lets the run leave memory if it may.
void Registry::settle(Entry& entry) {
  const Run& run = entry.run;
  if (run.stage == Stage::storing) return;
  if (const Waiter* const waiter =
          run.stage == Stage::ended ? nullptr : canceller_of(entry.status())) {
    const std::string& key = waiter->query.asker.name;
    log::info("run {} of job {} is cancelled{}{}", entry.id(), entry.status().job,
              key.empty() ? "" : " by key ", key);
    apply(entry, run_event::Ended{{RunState::cancelled, "it was cancelled"}});
  }
  if (!run.may_be_shown()) return;
  if (!waiters_.is_empty()) waiters_.answer(facts_of(entry));
  if (run.stage == Stage::ended && entry.caller) {
    later([then = std::exchange(entry.caller, {}),
           view = view_of(facts_of(entry), true)]() mutable { tell(then, std::move(view)); });
  }

  if (run.has_task || !run.is_saved()) return;
  if (run.stage == Stage::ended) {
    if (entry.is_followed && !entry.store_has_output) return linger(entry);
    forget(entry);
  } else if (entry.status().detached && run.stage != Stage::running) {
    if (run.stage == Stage::backing_off) retries_.emplace(run.retry_due, entry.id());
    forget(entry);
  }
}

void Registry::linger(Entry& entry) {
  if (entry.lingers_until) return;
  entry.lingers_until = host_.now().steady + kLinger;
  later([caller = std::move(entry.attachment), task = std::move(entry.task)] {});
  lingering_.emplace_back(entry.id(), bytes_in_memory(entry.run.record, entry.output));
  lingering_bytes_ += lingering_.back().second;
  while (lingering_.size() > kMostLingering ||
         (lingering_.size() > 1 && lingering_bytes_ > kMostLingeringBytes)) {
    forget_oldest_lingering();
  }
  wants_wake_ = true;
}

void Registry::forget_oldest_lingering() {
  forget(*entries_.at(lingering_.front().first));
  lingering_bytes_ -= lingering_.front().second;
  lingering_.pop_front();
}

void Registry::forget(Entry& entry) {
  if (std::size_t* const counter = counter_of(entry.run, *entry.queue)) --*counter;
  entry.queue = nullptr;
  count_unwritten(entry, 0);
  if (entry.run.version > 0) {
    for (auto* ids : {&changed_, &unsaved_, &with_new_output_}) ids->erase(entry.id());
  }
  later([freed_outside_the_lock = std::move(entries_.extract(entry.id()).mapped())] {});
}

void Registry::count_unwritten(Entry& entry, std::uint64_t bytes) {
  std::uint64_t& total = entry.status().detached ? unwritten_starts_ : unwritten_history_;
  total += bytes - std::exchange(entry.unwritten_bytes, bytes);
}

RunFacts Registry::facts_of(const Entry& entry) const {
  const bool is_unsaved = entry.status().detached && !entry.run.is_saved();
  return {entry.run.record, entry.output, is_stopping_, is_unsaved ? last_write_error_ : ""};
}

}  // namespace tidepool::service
