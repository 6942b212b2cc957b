#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "service/jobs/job_stats.h"
#include "service/runs/job_queue.h"
#include "service/runs/model/run_id.h"
#include "service/runs/registry_host.h"
#include "service/runs/scheduler.h"
#include "service/runs/store_stats.h"
#include "service/runs/waiters.h"

namespace tidepool::service {

// A run that is asked for, with its params checked and its input whole.
struct Submission {
  std::shared_ptr<const Placement> placement;
  RunRecord record;
  RunInput input;
  std::shared_ptr<RunFolder> folder;  // If it has files already.
  bool repeats_failure = false;
};

// The one owner of every run. It has no thread, clock or disk, and hands back what is to be done.
//
// A run in memory is as the registry has it, and any other is as the store has it. So a stored run
// leaves memory only once it is saved, and comes back only with the report of a batch.
class Registry {
 public:
  Registry(RegistryHost& host, config::UtcOffset time_zone)
      : host_(host), scheduler_(std::move(time_zone)) {}

  // Must be called after each of the calls below.
  Effects take_effects();

  // What callers ask.
  std::shared_ptr<const Placement> placement_of(const std::string& job) const;
  std::string new_id() { return ids_.next(host_.now().wall); }
  void call(Submission submission, std::shared_ptr<Attachment> caller, Then<RunView> then);
  void start(Submission submission, Then<RunStatus> then);
  void ask(Waiter waiter);
  void list(Listing listing);
  void caller_left(const std::string& id);
  void resume(const std::string& id);
  void count_refusal_for_room(const std::string& job);

  // What a task reports. For a program that was cut short, finished() is called twice: when it is
  // told to stop, and when it has exited.
  bool have_one_caller(const std::string& id, const std::string& other) const;
  void taken(const std::string& id);
  void given_back(const std::string& id, RunInput input);
  void wrote(const std::string& id, std::string_view output_end, std::string_view errors);
  void finished(const std::string& id, RunEnd end, std::shared_ptr<const Spool> reply);
  void returned(const std::string& id, core::Fate fate);

  // Its program never began. True if the run will be tried again, and false if it is to be failed.
  bool not_started(const std::string& id, StartTrouble trouble);

  // The store. One batch is under way at a time.
  std::optional<StoreBatch> next_batch();
  void committed(const StoreBatch& batch, StoreReport report);
  core::Instant next_due();
  void found(const Lookup& lookup, const LookupResult& result);

  // Start, reload and stop.
  void expect(const RunSetup& setup);
  void adopt(RunSetup setup);
  void set_paused(bool paused);
  void stop_starting();
  void kill_programs();
  void let_go();  // Releases every run, job and pool.

  bool is_busy() const { return tasks_ > 0 || !changed_.empty() || is_committing_; }
  bool is_idle() const { return !is_busy() && unsaved_.empty(); }
  core::Duration longest_grace() const;
  const config::RunSettings& settings() const { return settings_; }
  StoreStats stats() const;
  std::vector<ScheduleStats> schedules(const std::string& job) const;
  void describe(std::vector<JobStats>& jobs);

 private:
  static constexpr std::chrono::seconds kSweepPeriod{1};  // For waiters that have gone.

  struct Entry {
    const std::string& id() const { return run.record.status.id; }
    const RunStatus& status() const { return run.record.status; }

    Run run;
    JobQueue* queue = nullptr;  // Null once it has been forgotten.
    RunInput input;
    RunOutput output;
    std::shared_ptr<RunFolder> folder;
    std::shared_ptr<const Placement> placement;
    std::shared_ptr<RunTask> task;
    std::uint64_t number = 0;
    core::Instant began;

    // Whoever asked for it, until they have their answer.
    std::shared_ptr<Attachment> attachment;
    Then<RunView> caller;
    Then<RunStatus> starter;
    bool repeats_failure = false;

    bool is_followed = false;
    bool store_has_end = false, store_has_output = false;
    std::uint64_t unwritten_bytes = 0;
    std::optional<core::Instant> lingers_until;
  };

  // registry.cpp
  Entry* find(const std::string& id);
  Entry& admit(Submission submission, Run::Stage stage);
  void admit_detached(Submission submission, Then<RunStatus> then);
  Entry& insert(Run run, std::shared_ptr<RunFolder> folder);
  void apply(Entry& entry, RunEvent event);
  void launch(Entry& entry);
  void finish(Entry& entry, RunEnd end);
  void refuse(Entry& entry, net::Error error);
  void put_back(const JobQueue& queue);
  void settle_touched();
  void settle(Entry& entry);
  void linger(Entry& entry);
  void forget_oldest_lingering();
  void forget(Entry& entry);
  void count_unwritten(Entry& entry, std::uint64_t bytes);
  void later(std::function<void()> effect) { effects_.push_back(std::move(effect)); }
  RunFacts facts_of(const Entry& entry) const;

  // registry_queries.cpp
  static bool is_findable(const Entry& entry);
  void with_store(std::function<void()> use);
  void consult_store(const std::string& id, std::uint64_t question);
  net::Error why_not_found() const;
  void ask_again();
  const Waiter* canceller_of(const RunStatus& run) const;

  // registry_store.cpp
  void handle_timers(core::Instant now);
  void plan_writes(StoreBatch& batch);
  void plan_schedules(StoreBatch& batch);
  void plan_windows(StoreBatch& batch);
  NewRun new_run(const std::string& job, const char* caller, std::string params, std::string input);
  bool take_result(const RunWrite& write, WriteResult result);
  void acknowledge(Entry& entry, WriteResult result);
  void take_contents(const StoreBatch& batch, StoreReport::Contents contents);
  Entry& load(RunRecord record);
  void recover(LoadedRun run);
  void feed(const std::string& job, std::vector<RunRecord> records);
  bool is_awaited(const std::string& job) const;
  bool has_left(const std::string& job) const;
  bool may_move() const;

  RegistryHost& host_;
  Effects effects_;
  bool wants_wake_ = false;
  RunIds ids_;

  config::RunSettings settings_;
  std::map<std::string, std::shared_ptr<const Placement>> expected_;
  std::set<std::string> awaited_;
  core::Instant started_, unseen_awaited_until_;
  std::map<std::string, JobQueue> queues_;  // By job. None is ever removed.
  Scheduler scheduler_;
  bool is_configured_ = false, is_paused_ = false, is_stopping_ = false;

  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::vector<Entry*> touched_;  // To be settled before the call ends.
  std::size_t tasks_ = 0;
  Waiters waiters_{effects_};
  std::deque<std::pair<std::string, std::uint64_t>> lingering_;  // Each with the bytes it holds.
  std::uint64_t lingering_bytes_ = 0;

  // Ids, for the next batch.
  std::set<std::string> changed_, unsaved_, with_new_output_, to_fetch_;
  std::multimap<core::Instant, std::string> retries_;
  std::vector<std::function<void()>> waiting_for_store_;
  std::uint64_t unwritten_starts_ = 0, unwritten_history_ = 0;  // In bytes.
  bool is_committing_ = false;

  // As of the last report.
  std::filesystem::path store_path_;
  bool store_is_open_ = false, store_exists_ = false;
  StoreStats store_;
  std::string last_write_error_;

  core::Instant last_planned_ = core::Instant::min();
  core::Instant maintenance_due_ = core::Instant::min();
  core::Instant output_due_ = core::Instant::max();
  core::Instant sweep_due_ = core::Instant::max();
  core::Instant stalled_until_ = core::Instant::min();  // After a failed write, nothing starts.
};

}  // namespace tidepool::service
