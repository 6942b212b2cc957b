#include "service/runs/live_run.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {
namespace {

RunState state_after(JobOutcome outcome) {
  if (outcome == JobOutcome::ok) return RunState::ok;
  return outcome == JobOutcome::interrupted ? RunState::interrupted : RunState::failed;
}

}  // namespace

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
  const JobCall call{.params = params,
                     .input = input,
                     .run = id_,
                     .peer = status_.peer,
                     .caller = status_.caller,
                     .event = event,
                     .attempt = status_.detached ? status_.earlier.size() + 1 : 0,
                     .stop = stop_.get_token(),
                     .watcher = this};
  lock.unlock();

  const std::stop_callback pass_on(stop, [this] { stop_.request_stop(); });
  Verdict verdict = job.run(call);
  return {{.state = state_after(verdict.outcome),
           .ended_at = wall_time(),
           .exit_code = verdict.exit_code,
           .error = verdict.failure.in_full()},
          std::move(verdict.output)};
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
