#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "core/log.h"
#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "service/jobs/job_record.h"
#include "service/jobs/process_policy.h"
#include "service/jobs/runner_process.h"

namespace tidepool::service {

// The runner processes of one job. It carries out what ProcessPolicy decides. Each start and each
// orderly exit has a short-lived thread of its own, so neither depends on a caller. Any thread.
class ProcessSet {
 public:
  // The settings and the record must outlive this. `wake` asks for an early call of tend().
  ProcessSet(const config::JobSettings& job, bool low_priority, JobRecord& record,
             std::function<void()> wake);

  // Kills what is left. No run may be under way.
  ~ProcessSet();

  // On a worker. Throws if the script never began.
  JobResult run(const Launch& launch);

  // See Job.
  std::size_t row_size() const { return allows_rows_ ? pace_.row_size() : 1; }
  void run_row(std::span<const Launch> launches, CallRow& row);

  // Drops the idle processes that have died, and does what has come due. Call it again by the time
  // that it returns, and about once a second.
  core::Instant tend(core::Instant now);

  // From now on it keeps a process only while requests still come for it.
  void retire();
  bool is_empty() const;

  // How many runs have a process, and are not waiting for one.
  std::size_t running() const;

  // For a stop: asks every process to exit, and then gives them until the deadline.
  void close();
  void wait_until_empty(core::Instant deadline);

 private:
  using ProcessId = ProcessPolicy::ProcessId;

  struct Slot {
    std::unique_ptr<RunnerProcess> process;  // Null while its thread is starting or ending it.
    std::stop_source cancel;                 // Tells that thread to kill it.
  };

  // A worker that waits for a process.
  struct Waiter {
    ProcessPolicy::CallId id = 0;
    os::Event woken;
    ProcessId lent = 0;
    RunnerProcess* process = nullptr;  // Null if what is lent is only the room for a cold run.
    bool is_refused = false;
  };

  struct Task {
    std::atomic<bool> is_done{false};
    std::optional<os::Thread> thread;
  };

  class Loan;

  bool ask_for_process(const JobCall& call, Waiter& waiter) TIDEPOOL_EXCLUDES(mutex_);
  bool borrow(const Launch& launch, Waiter& waiter) TIDEPOOL_EXCLUDES(mutex_);
  void give_back(ProcessId id, RunnerProcess& process) TIDEPOOL_EXCLUDES(mutex_);
  void start_process(ProcessId id, bool is_awaited, const std::stop_token& cancel)
      TIDEPOOL_EXCLUDES(mutex_);
  void end_process(ProcessId id) TIDEPOOL_EXCLUDES(mutex_);
  void log_complaint(const RunnerProcess& process);

  void act(core::Instant now) TIDEPOOL_REQUIRES(mutex_);
  void perform(const ProcessPolicy::Action& action, core::Instant now) TIDEPOOL_REQUIRES(mutex_);
  void in_background(std::function<void()> work) TIDEPOOL_REQUIRES(mutex_);
  void note_failed_start(ProcessId id, const std::exception& error, core::Instant now)
      TIDEPOOL_REQUIRES(mutex_);
  void forget(ProcessId id) TIDEPOOL_REQUIRES(mutex_);

  const config::JobSettings& job_;
  const bool low_priority_, allows_rows_;
  JobRecord& record_;
  const std::function<void()> wake_;
  log::Throttle complaints_, failures_;
  os::Event emptied_;
  FunctionPace pace_;

  mutable os::Mutex mutex_;
  ProcessPolicy policy_ TIDEPOOL_GUARDED_BY(mutex_);
  std::map<ProcessId, Slot> slots_ TIDEPOOL_GUARDED_BY(mutex_);
  std::vector<Waiter*> waiters_ TIDEPOOL_GUARDED_BY(mutex_);
  ProcessPolicy::CallId last_call_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  std::optional<StartFailure> start_error_ TIDEPOOL_GUARDED_BY(mutex_);
  core::Instant tend_due_ TIDEPOOL_GUARDED_BY(mutex_);
  std::list<Task> tasks_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
