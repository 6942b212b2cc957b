#include "service/jobs/process_set.h"

#include <algorithm>
#include <utility>

#include "config/job_command.h"
#include "core/os/cpu.h"
#include "core/pool/this_worker.h"
#include "service/jobs/start_options.h"

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kTimeToExit{2};  // For its modules' own exit handlers.

// A process may be out of date when it is lent, and its successor too if an edit is under way.
constexpr int kMostStaleStarts = 3;

// PowerShell's runner takes as long again to start as PowerShell does, so it is not worth a wait.
// A cold run would show a secret on its command line, though.
bool falls_back_to_cold(const config::JobSettings& job) {
  return job.warm == config::Warm::powershell && is_used_once(job) &&
         config::is_plain_powershell(job) && !config::has_secret_param(job);
}

// A cold job that needs a runner starts nothing ahead. Spares leave one core to the runs.
ProcessPolicy::Rules rules_for(const config::JobSettings& job) {
  if (!job.warm) return {.most = job.max_concurrent, .is_fresh = true};
  return {.least = std::min(job.warm_min, job.max_concurrent),
          .most = job.max_concurrent,
          .is_fresh = is_used_once(job),
          .most_starts_for_demand = static_cast<std::size_t>(std::max(os::usable_cores() - 1, 1.0)),
          .falls_back_to_cold = falls_back_to_cold(job)};
}

// Neither a process's memory nor what it writes to a pipe can be traced to one run of a row, and
// only a run's own secrets are masked in what it writes.
bool allows_rows(const config::JobSettings& job) {
  return job.max_memory_bytes == 0 && job.max_runs != 1 && !config::has_secret_param(job);
}

std::string owner_of(const net::Principal* caller) {
  return caller ? static_cast<char>(caller->kind) + caller->name : "";
}

}  // namespace

// A worker's place among the waiters, and then its hold on a process.
class ProcessSet::Loan {
 public:
  explicit Loan(ProcessSet& set) : set_(set) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    os::Lock lock(set_.mutex_);
    std::erase(set_.waiters_, &waiter);
    set_.policy_.withdraw(waiter.id);
    if (waiter.process) {
      lock.unlock();
      set_.give_back(waiter.lent, *waiter.process);
    } else if (waiter.lent != 0) {
      set_.forget(waiter.lent);
      set_.act(core::Clock::now());
    }
  }

  Waiter waiter;

 private:
  ProcessSet& set_;
};

ProcessSet::ProcessSet(const config::JobSettings& job, bool low_priority, JobRecord& record,
                       std::function<void()> wake)
    : job_(job),
      low_priority_(low_priority),
      allows_rows_(allows_rows(job)),
      record_(record),
      wake_(std::move(wake)),
      policy_(rules_for(job)) {}

// After close() no task starts another. `tasks` outlives the lock, so they are joined unlocked.
ProcessSet::~ProcessSet() {
  close();
  std::list<Task> tasks;
  const os::Lock lock(mutex_);
  for (auto& [id, slot] : slots_) slot.cancel.request_stop();
  tasks.swap(tasks_);
}

JobResult ProcessSet::run(const Launch& launch) {
  const core::Instant called = launch.deadline - job_.timeout;
  for (int stale_starts = 0; stale_starts < kMostStaleStarts;) {
    Loan loan(*this);
    if (!borrow(launch, loan.waiter)) return stopped_run();
    if (!loan.waiter.process) return run_cold(launch, low_priority_, record_);
    RunnerProcess& process = *loan.waiter.process;
    if (auto result = process.run(launch)) return std::move(*result);
    if (process.started_at() >= called) ++stale_starts;
  }
  throw StartFailure(JobResult::End::start_failed,
                     {"the job's files changed each time that its runner had started"});
}

void ProcessSet::run_row(std::span<const Launch> launches, CallRow& row) {
  if (launches.empty()) return;
  Loan loan(*this);
  if (ask_for_process(launches.front().call, loan.waiter) && loan.waiter.process) {
    loan.waiter.process->run_row(launches, row);
  }
}

// Joins the waiters. True if it has a process at once.
bool ProcessSet::ask_for_process(const JobCall& call, Waiter& waiter) {
  const os::Lock lock(mutex_);
  waiter.id = ++last_call_;
  waiters_.push_back(&waiter);
  policy_.call(waiter.id, owner_of(call.caller));
  act(core::Clock::now());
  return waiter.lent != 0;
}

// False if the call is stopped first.
bool ProcessSet::borrow(const Launch& launch, Waiter& waiter) {
  const JobCall& call = launch.call;
  if (ask_for_process(call, waiter)) return !is_told_to_stop(call);
  const core::this_worker::SettingUp setting_up;
  const auto wake_up = [&] { waiter.woken.set(); };
  const std::stop_callback on_stop(call.stop, wake_up);
  const std::stop_callback on_kill(call.kill, wake_up);
  for (;;) {
    const bool is_in_time = waiter.woken.wait_until(launch.deadline);
    const os::Lock lock(mutex_);
    if (is_told_to_stop(call)) return false;
    if (waiter.is_refused && start_error_) throw StartFailure(*start_error_);
    if (!is_in_time) throw not_ready_in_time(job_);
    if (waiter.lent != 0) return true;
  }
}

// A broken process is killed here and now, so that its run's tree is dead before the reply.
void ProcessSet::give_back(ProcessId id, RunnerProcess& process) {
  log_complaint(process);
  const RunnerProcess::State state = process.state();
  os::Lock lock(mutex_);
  if (state == RunnerProcess::State::broken) {
    auto broken = std::move(slots_.at(id).process);
    lock.unlock();
    broken.reset();
    lock.lock();
    forget(id);
  }
  const core::Instant now = core::Clock::now();
  if (state == RunnerProcess::State::ready) policy_.returned(id, now);
  if (state == RunnerProcess::State::finished) policy_.spent(id);
  act(now);
}

void ProcessSet::log_complaint(const RunnerProcess& process) {
  if (process.complaint().empty()) return;
  complaints_.warn("job {} has to replace a warm process: {}", record_.name(), process.complaint());
}

// Short of memory, it leaves the rest to the next call of tend().
void ProcessSet::act(core::Instant now) try {
  while (const auto action = policy_.next_action(now)) perform(*action, now);
  if (const core::Instant due = policy_.next_due(now); due < tend_due_) {
    tend_due_ = due;
    wake_();
  }
} catch (const std::bad_alloc&) {
  wake_();
}

void ProcessSet::perform(const ProcessPolicy::Action& action, core::Instant now) {
  using Kind = ProcessPolicy::Action::Kind;
  const ProcessId id = action.process;
  if (action.call != 0) {
    Waiter& waiter = **std::ranges::find(waiters_, action.call, &Waiter::id);
    waiter.is_refused = action.kind == Kind::refuse;
    waiter.lent = id;
    if (action.kind == Kind::lend) waiter.process = slots_.at(id).process.get();
    waiter.woken.set();
  } else if (action.kind != Kind::end) {
    try {
      in_background(
          [this, id, is_awaited = action.kind == Kind::start,
           cancel = slots_[id].cancel.get_token()] { start_process(id, is_awaited, cancel); });
    } catch (const std::exception& error) {
      note_failed_start(id, error, now);
    }
  } else if (Slot& slot = slots_.at(id); !slot.process) {
    slot.cancel.request_stop();
  } else {
    try {
      in_background([this, id] { end_process(id); });
    } catch (const std::exception&) {
      forget(id);  // With no thread to wait for its exit, it is killed.
    }
  }
}

void ProcessSet::in_background(std::function<void()> work) {
  tasks_.remove_if([](const Task& task) { return task.is_done.load(); });
  std::list<Task> added(1);
  added.front().thread.emplace([&is_done = added.front().is_done, work = std::move(work)] {
    os::name_thread("job process");
    work();
    is_done = true;
  });
  tasks_.splice(tasks_.end(), added);
}

void ProcessSet::start_process(ProcessId id, bool is_awaited, const std::stop_token& cancel) {
  std::unique_ptr<RunnerProcess> process;
  try {
    const RunnerStart start(job_, low_priority_, is_awaited);
    process = std::make_unique<RunnerProcess>(job_, start, record_, pace_, cancel);
  } catch (const std::exception& error) {
    const os::Lock lock(mutex_);
    const core::Instant now = core::Clock::now();
    cancel.stop_requested() ? forget(id) : note_failed_start(id, error, now);
    return act(now);
  }
  const os::Lock lock(mutex_);
  const core::Instant now = core::Clock::now();
  slots_.at(id).process = std::move(process);
  if (cancel.stop_requested()) {
    forget(id);
  } else {
    record_.set_start_error({});
    policy_.started(id, now);
  }
  act(now);
}

void ProcessSet::end_process(ProcessId id) {
  os::Lock lock(mutex_);
  auto process = std::move(slots_.at(id).process);
  const std::stop_token cancel = slots_.at(id).cancel.get_token();
  lock.unlock();
  try {
    process->dismiss(core::Clock::now() + kTimeToExit, cancel);
  } catch (const std::exception&) {
    // It is killed below all the same.
  }
  process.reset();
  lock.lock();
  forget(id);
  act(core::Clock::now());
}

void ProcessSet::note_failed_start(ProcessId id, const std::exception& error, core::Instant now) {
  forget(id);
  const bool is_new = policy_.start_failed(id, now);
  try {
    start_error_ = as_start_failure(error);
    if (!falls_back_to_cold(job_)) record_.set_start_error(start_error_->failure.cause);
    if (is_new)
      failures_.warn("job {} has no warm process: {}", record_.name(), start_error_->what());
  } catch (const std::bad_alloc&) {
    // Calls get the error of an earlier start, or wait out their time.
  }
}

void ProcessSet::forget(ProcessId id) {
  slots_.erase(id);
  policy_.gone(id);
  if (policy_.is_empty()) emptied_.set();
}

core::Instant ProcessSet::tend(core::Instant now) {
  const os::Lock lock(mutex_);
  tasks_.remove_if([](const Task& task) { return task.is_done.load(); });
  for (const ProcessId id : policy_.idle()) {
    RunnerProcess& process = *slots_.at(id).process;
    process.poll_idle();
    log_complaint(process);
    if (process.state() != RunnerProcess::State::ready) policy_.spent(id);
  }
  tend_due_ = now;
  act(now);
  return tend_due_ = policy_.next_due(now);
}

void ProcessSet::retire() {
  const os::Lock lock(mutex_);
  policy_.retire();
}

bool ProcessSet::is_empty() const {
  const os::Lock lock(mutex_);
  return policy_.is_empty();
}

std::size_t ProcessSet::running() const {
  const os::Lock lock(mutex_);
  return policy_.lent();
}

void ProcessSet::close() {
  const os::Lock lock(mutex_);
  policy_.close();
  tend_due_ = {};
  act(core::Clock::now());
}

void ProcessSet::wait_until_empty(core::Instant deadline) {
  while (!is_empty() && emptied_.wait_until(deadline)) continue;
}

}  // namespace tidepool::service
