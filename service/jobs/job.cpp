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

Verdict judge(const config::JobSettings& job, Launcher& launcher, JobRecord& record,
              const Run& run) {
  try {
    RunResult result =
        run.stop.stop_requested() ? RunResult{RunResult::End::stopped} : launcher.run(run);
    const bool exited = result.end == RunResult::End::exited;
    if (exited && result.exit.succeeded())
      return {.output = std::move(result.output), .exit_code = 0};
    if (!exited) return {JobOutcome::interrupted, describe_failure(job, result)};
    const auto code =
        result.exit.signal == 0 ? std::optional<std::int64_t>(result.exit.code) : std::nullopt;
    return {JobOutcome::failed, describe_failure(job, result), {}, code};
  } catch (const std::exception& error) {
    // The system's own words are often about the wrong file.
    Failure problem = note_problem(job, record);
    if (problem.cause.empty()) return {JobOutcome::failed, failure_of(error)};
    problem.cause.insert(0, "cannot start the job: ");
    return {JobOutcome::failed, std::move(problem)};
  }
}

void introduce(const JobCall& call, std::map<std::string, std::string>& variables) {
  variables["TIDEPOOL_RUN"] = call.run;
  variables["TIDEPOOL_PEER"] = call.peer;
  variables["TIDEPOOL_CALLER"] = call.caller;
  if (!call.event.empty()) variables["TIDEPOOL_EVENT"] = call.event;
  if (call.attempt > 0) variables["TIDEPOOL_ATTEMPT"] = std::to_string(call.attempt);
}

}  // namespace

std::string_view input_of(const Request& request, std::string& space) {
  if (request.sent_as_data || request.argument.empty()) return request.argument;
  return space.assign(request.argument) += '\n';
}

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

std::optional<std::string> Job::problem_with(std::string_view query) const {
  try {
    command_.fill(query);
    return std::nullopt;
  } catch (const BadParams& error) {
    record_->refused();
    return error.what();
  }
}

void Job::check_disk(core::Instant now) {
  if (checked_ && (now < *checked_ + kRecheckPeriod || !record_->has_problem())) return;
  checked_ = now;
  note_problem(settings_, *record_);
}

Verdict Job::run(const JobCall& call) {
  const core::Instant began = core::Clock::now();
  Run run{.input = call.input,
          .stop = call.stop,
          .deadline = began + settings_.timeout,
          .watcher = call.watcher};
  try {
    run.invocation = command_.fill(call.params);
  } catch (const BadParams& error) {
    record_->refused();  // The job has changed since its run was stored.
    return {JobOutcome::bad_request, {error.what()}};
  }
  introduce(call, run.invocation.variables);

  const JobRecord::Label label{call.peer, call.run, call.caller, call.attempt};
  const std::uint64_t number = record_->began(label, began);
  Verdict verdict = judge(settings_, *launcher_, *record_, run);
  record_->ended(number, verdict.outcome, verdict.failure.cause, label, core::Clock::now());
  return verdict;
}

}  // namespace tidepool::service
