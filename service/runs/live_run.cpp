#include "service/runs/live_run.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {
namespace {

RunState state_after(JobOutcome outcome) {
  if (outcome == JobOutcome::ok) return RunState::ok;
  return outcome == JobOutcome::interrupted ? RunState::interrupted : RunState::failed;
}

JobOutcome outcome_for(const JobResult& result) {
  using End = JobResult::End;
  if (result.succeeded()) return JobOutcome::ok;
  const bool was_cut = result.end == End::over_limit || result.end == End::stopped;
  return was_cut ? JobOutcome::interrupted : JobOutcome::failed;
}

}  // namespace

std::string_view input_of(const Request& request, std::string& space) {
  if (request.sent_as_data || request.argument.empty()) return request.argument;
  return space.assign(request.argument) += '\n';
}

std::optional<std::string> problem_with(const std::shared_ptr<Job>& job, std::string_view query) {
  try {
    job->check({query});
    return std::nullopt;
  } catch (const BadParams& error) {
    job->record()->refused();
    return error.what();
  }
}

Reply reply_to(const std::string& id, const Attempt& attempt, std::string output) {
  if (attempt.state == RunState::ok) return {Reply::Status::data, std::move(output), id};
  const bool failed = attempt.state == RunState::failed;
  return {failed ? Reply::Status::failed : Reply::Status::interrupted, attempt.error, id};
}

RunStatus LiveRun::status() const {
  const os::Lock lock(mutex_);
  return status_;
}

bool LiveRun::has_ended() const {
  const os::Lock lock(mutex_);
  return service::has_ended(status_.latest.state);
}

std::size_t LiveRun::bytes() const {
  const os::Lock lock(mutex_);
  return sizeof *this + output_.capacity() + errors_.capacity() + status_.latest.error.size();
}

std::string LiveRun::output(std::uint64_t offset, std::uint64_t most) const {
  const os::Lock lock(mutex_);
  return offset < output_.size() ? output_.substr(offset, most) : "";
}

std::string LiveRun::error_tail() const {
  const os::Lock lock(mutex_);
  return errors_.substr(errors_.size() - std::min(errors_.size(), kErrorTailBytes));
}

void LiveRun::watch(Watch what) {
  const os::Lock lock(mutex_);
  watch_ = std::max(watch_, what);
}

LiveRun::Finish LiveRun::execute(Job& job, std::string_view params, std::string_view input,
                                 std::string_view event, const std::stop_token& stop) {
  os::Lock lock(mutex_);
  Attempt& latest = status_.latest;
  if (service::has_ended(latest.state)) return {latest};
  latest.state = RunState::running;
  if (!latest.started_at) latest.started_at = wall_time();
  const net::Principal caller{net::Principal::Kind::key, status_.caller};
  const JobCall call{.arguments = {params},
                     .input = {.bytes = input, .size = input.size()},
                     .run = id_,
                     .peer = status_.peer,
                     .caller = &caller,
                     .event = event,
                     .attempt = status_.detached ? status_.earlier.size() + 1 : 0,
                     .stop = stop_.get_token(),
                     .kill = stop_.get_token(),
                     .watcher = this};
  lock.unlock();

  const std::stop_callback pass_on(stop, [this] { stop_.request_stop(); });
  JobRecord& record = *job.record();
  const JobRecord::Label label{call.peer, call.run, caller.name, call.attempt};
  const std::uint64_t number = record.began(label, core::Clock::now());
  const JobResult result = job.run(call);
  const JobOutcome outcome = outcome_for(result);
  record.ended(number, outcome, result.failure.cause, label, core::Clock::now());
  return {{.state = state_after(outcome),
           .ended_at = wall_time(),
           .exit_code = result.exit_code,
           .error = result.failure.in_full()},
          result.succeeded() ? output(0, UINT64_MAX) : ""};
}

Attempt LiveRun::end(Attempt attempt) {
  os::Lock lock(mutex_);
  if (service::has_ended(status_.latest.state)) return status_.latest;
  attempt.started_at = status_.latest.started_at;
  status_.latest = attempt;
  const bool is_watched = std::exchange(watch_, Watch::nothing) != Watch::nothing;
  lock.unlock();
  if (is_watched) listener_(id_);
  return attempt;
}

void LiveRun::end(RunState state, std::string_view why) {
  end({.state = state, .ended_at = wall_time(), .error = std::string(why)});
}

void LiveRun::wrote(std::string_view output, std::string_view errors) {
  os::Lock lock(mutex_);
  if (service::has_ended(status_.latest.state)) return;
  output_ += output;
  errors_ += errors;
  if (errors_.size() > 2 * kErrorTailBytes) errors_.erase(0, errors_.size() - kErrorTailBytes);
  if (output.empty() || watch_ != Watch::output) return;
  watch_ = Watch::nothing;
  lock.unlock();
  listener_(id_);
}

}  // namespace tidepool::service
