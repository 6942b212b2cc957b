#include "service/jobs/job.h"

#include <algorithm>
#include <utility>

#include "config/job_command.h"
#include "service/jobs/job_problems.h"
#include "service/jobs/process_set.h"
#include "service/jobs/run_driver.h"

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kRecheckPeriod{2};

void add_call_variables(const JobCall& call, std::map<std::string, std::string>& variables) {
  variables["TIDEPOOL_RUN"] = call.run;
  variables["TIDEPOOL_PEER"] = call.peer;
  variables["TIDEPOOL_CALLER"] = call.caller ? call.caller->name : "";
  if (!call.event.empty()) variables["TIDEPOOL_EVENT"] = call.event;
  if (call.attempt > 0) variables["TIDEPOOL_ATTEMPT"] = std::to_string(call.attempt);
}

}  // namespace

Job::Job(config::JobSettings settings, bool low_priority, std::shared_ptr<JobRecord> record,
         std::function<void()> wake)
    : settings_(std::move(settings)),
      low_priority_(low_priority),
      record_(std::move(record)),
      command_(settings_) {
  if (config::runner_of(settings_) && settings_.refusal.empty()) {
    processes_ = std::make_unique<ProcessSet>(settings_, low_priority, *record_, std::move(wake));
  }
}

Job::~Job() = default;

void Job::check_disk(core::Instant now) {
  if (checked_ && (now < *checked_ + kRecheckPeriod || !record_->has_problem())) return;
  checked_ = now;
  note_problem();
}

// The advice after the semicolon may quote the command's arguments, so only the caller gets it.
Failure Job::note_problem() {
  const std::string problem = problem_of(settings_).value_or("");
  const std::size_t advice = std::min(problem.find("; "), problem.size());
  Failure failure{problem.substr(0, advice), problem.substr(std::min(advice + 2, problem.size())),
                  "; "};
  record_->set_problem(failure.cause);
  return failure;
}

Launch Job::launch_for(const JobCall& call) const {
  Launch launch{settings_, call, check(call.arguments), core::Clock::now() + settings_.timeout};
  add_call_variables(call, launch.invocation.variables);
  return launch;
}

std::size_t Job::row_size() const { return processes_ ? processes_->row_size() : 1; }

void Job::run_row(std::span<const JobCall* const> calls, CallRow& row) {
  std::vector<Launch> launches;
  launches.reserve(calls.size());
  try {
    for (const JobCall* call : calls) launches.push_back(launch_for(*call));
  } catch (const BadParams&) {
    // The row ends before that call, which gets its error when it is run alone.
  }
  processes_->run_row(launches, row);
}

JobResult Job::run(const JobCall& call) {
  using End = JobResult::End;
  try {
    const Launch launch = launch_for(call);
    if (is_told_to_stop(call)) return stopped_run();
    if (!settings_.refusal.empty()) throw StartFailure(End::cannot_start, {settings_.refusal});
    return processes_ ? processes_->run(launch) : run_cold(launch, low_priority_, *record_);
  } catch (const BadParams& error) {
    return {End::bad_params, {}, {error.what()}};
  } catch (const std::exception& error) {
    // The system's error often names the wrong file, so the job's files are checked. Not during a
    // shortage, when all of them would seem unreadable.
    const StartFailure start = as_start_failure(error);
    Failure problem = start.end == End::shortage ? Failure{} : note_problem();
    if (problem.cause.empty()) return {start.end, {}, start.failure};
    problem.cause.insert(0, "cannot start the job: ");
    return {End::cannot_start, {}, std::move(problem)};
  }
}

}  // namespace tidepool::service
