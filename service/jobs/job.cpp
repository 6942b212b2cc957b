#include "service/jobs/job.h"

#include <utility>

#include "service/jobs/failure_text.h"
#include "service/jobs/job_problems.h"
#include "service/jobs/warm_set.h"

namespace tidepool::service {
namespace {

struct Verdict {
  JobOutcome outcome = JobOutcome::ok;
  Failure failure;
  std::string output;
};

Verdict judge(const config::JobSettings& job, Launcher& launcher, const Run& run) {
  try {
    RunResult result =
        run.stop.stop_requested() ? RunResult{RunResult::End::stopped} : launcher.run(run);
    const bool exited = result.end == RunResult::End::exited;
    if (exited && result.exit.succeeded()) return {.output = std::move(result.output)};
    return {exited ? JobOutcome::failed : JobOutcome::interrupted, describe_failure(job, result)};
  } catch (const std::exception& error) {
    // The system's own words are often about the wrong file.
    const auto problem = problem_of(job);
    return {JobOutcome::failed, {problem ? "cannot start the job: " + *problem : error.what()}};
  }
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

std::optional<std::string> Job::problem_with(std::string_view query) const {
  try {
    command_.fill(query);
    return std::nullopt;
  } catch (const BadParams& error) {
    record_->refused();
    return error.what();
  }
}

Reply Job::run(const Request& request) {
  const core::Instant began = core::Clock::now();
  Run run{.input = request.argument, .stop = request.stop, .deadline = began + settings_.timeout};
  try {
    run.invocation = command_.fill(request.params);
  } catch (const BadParams& error) {
    record_->refused();
    return Reply::bad_request(error.what());
  }
  std::string line;
  if (!request.sent_as_data && !run.input.empty()) run.input = line.append(run.input) += '\n';

  record_->began();
  Verdict verdict = judge(settings_, *launcher_, run);
  record_->ended(verdict.outcome, verdict.failure.cause, request.peer, began, core::Clock::now());
  if (verdict.outcome == JobOutcome::ok) return Reply::data(std::move(verdict.output));
  return verdict.outcome == JobOutcome::failed ? Reply::failed(verdict.failure.in_full())
                                               : Reply::interrupted(verdict.failure.in_full());
}

}  // namespace tidepool::service
