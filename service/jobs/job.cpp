#include "service/jobs/job.h"

#include <algorithm>
#include <utility>

#include "service/jobs/job_problems.h"
#include "service/jobs/warm_set.h"

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kRecheckPeriod{2};

// The advice after the semicolon may quote the command's arguments, so only the caller gets it.
Failure note_problem(const config::JobSettings& job, JobRecord& record) {
  const std::string problem = problem_of(job).value_or("");
  const std::size_t advice = std::min(problem.find("; "), problem.size());
  Failure failure{problem.substr(0, advice), problem.substr(std::min(advice + 2, problem.size())),
                  "; "};
  record.set_problem(failure.cause);
  return failure;
}

JobResult launch(const config::JobSettings& job, Launcher& launcher, JobRecord& record,
                 const Run& run) {
  using End = JobResult::End;
  try {
    const RunResult result =
        run.stop.stop_requested() ? RunResult{RunResult::End::stopped} : launcher.run(run);
    if (result.end == RunResult::End::stopped) return {End::stopped, {}, {kStopped}};
    if (result.end != RunResult::End::exited) {
      return {End::over_limit, {}, describe_failure(job, result)};
    }
    if (result.exit.succeeded()) return {End::exited, 0};
    const auto code =
        result.exit.signal == 0 ? std::optional<std::int64_t>(result.exit.code) : std::nullopt;
    return {End::exited, code, describe_failure(job, result)};
  } catch (const std::exception& error) {
    // The system's own words are often about the wrong file.
    Failure problem = note_problem(job, record);
    if (problem.cause.empty()) return {End::start_failed, {}, failure_of(error)};
    problem.cause.insert(0, "cannot start the job: ");
    return {End::cannot_start, {}, std::move(problem)};
  }
}

void introduce(const JobCall& call, std::map<std::string, std::string>& variables) {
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
  if (!settings_.warm) {
    launcher_ = std::make_unique<ColdLauncher>(settings_, low_priority, *record_);
    return;
  }
  auto warm = std::make_unique<WarmSet>(settings_, low_priority, *record_, std::move(wake));
  warm_ = warm.get();
  launcher_ = std::move(warm);
}

Job::~Job() = default;

void Job::check_disk(core::Instant now) {
  if (checked_ && (now < *checked_ + kRecheckPeriod || !record_->has_problem())) return;
  checked_ = now;
  note_problem(settings_, *record_);
}

JobResult Job::run(const JobCall& call) {
  Run run{.input = call.input.bytes,
          .stop = call.stop,
          .deadline = core::Clock::now() + settings_.timeout,
          .watcher = call.watcher};
  try {
    run.invocation = check(call.arguments);
  } catch (const BadParams& error) {
    return {JobResult::End::bad_params, {}, {error.what()}};
  }
  introduce(call, run.invocation.variables);
  return launch(settings_, *launcher_, *record_, run);
}

}  // namespace tidepool::service
