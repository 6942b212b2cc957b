#include "service/jobs/run_driver.h"

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "core/format.h"
#include "core/pool/this_worker.h"
#include "service/jobs/failure_text.h"
#include "service/jobs/start_options.h"

namespace tidepool::service {
namespace {

// Most programs exit as soon as they are interrupted. The reply waits this long for that, so that a
// caller who retries at once does not find the last run's files or locks still held.
constexpr std::chrono::milliseconds kTimeToExitBeforeReply{250};

}  // namespace

InputReader::InputReader(const JobInput& input)
    : bytes_(input.bytes), left_(input.file.empty() ? input.bytes.size() : input.size) {
  if (input.file.empty()) return;
  file_ = std::make_unique<std::ifstream>(input.file, std::ios::binary);
  if (!*file_) throw std::system_error(errno, std::generic_category(), "cannot open the input");
}

void InputReader::append_piece(std::string& text) {
  constexpr std::uint64_t kPieceBytes = 256 << 10;
  const auto size = static_cast<std::size_t>(std::min(left_, kPieceBytes));
  left_ -= size;
  if (!file_) {
    text += bytes_.substr(0, size);
    return bytes_.remove_prefix(size);
  }
  text.resize(text.size() + size);
  if (!file_->read(&text[text.size() - size], static_cast<std::streamsize>(size))) {
    throw std::runtime_error("cannot read the input from its file");
  }
}

RunDriver::RunDriver(const Launch& launch, JobProcess& process, std::string head, InputReader input,
                     bool has_channel)
    : RunDriver(launch, process) {
  head_ = std::move(head);
  input_ = std::move(input);
  has_channel_ = has_channel;
  take_charge();
}

RunDriver::RunDriver(const Launch& launch, JobProcess& process)
    : job_(launch.job),
      call_(launch.call),
      process_(process),
      relay_(job_, launch.invocation.secrets, call_.watcher),
      deadline_(launch.deadline),
      on_kill_(call_.kill, OnKill{*this}) {
  core::this_worker::add_child_cpu(0);
}

void RunDriver::take_charge() { on_stop_.emplace(call_.stop, OnStop{*this}); }

// A second Ctrl+C would break into the cleaning up that the first began.
void RunDriver::OnStop::operator()() const {
  core::Instant never = core::Instant::max();
  if (!driver.interrupted_at_.compare_exchange_strong(never, core::Clock::now())) return;
  const os::Process& tree = driver.process_.tree();
  driver.job_.grace.count() > 0 ? tree.interrupt() : tree.kill();
}

void RunDriver::feed() {
  os::Process& tree = process_.tree();
  while ((!head_.empty() || has_input_left()) && tree.wants_input()) {
    input_.append_piece(head_);
    tree.send(std::exchange(head_, {}));
  }
  if (!has_channel_ && !has_input_left()) tree.end_input();
}

void RunDriver::relay_output() {
  os::ProcessOutput& output = process_.output();
  // A function's output is what it returns, and its runner uses this pipe only to wake the worker.
  if (job_.function.empty()) relay_.add_output(output.out);
  relay_.add_errors(output.err);
  output.out.clear();
  output.err.clear();
}

void RunDriver::step() {
  feed();
  process_.exchange(std::min(deadline_, tell_at_));
  relay_output();
  const core::Instant now = core::Clock::now();
  enforce(now, process_.is_found_over_memory(now), !process_.exit());
}

void RunDriver::enforce(core::Instant now, bool is_over_memory, bool is_running) {
  if (cut_) {
    // The first cause stands.
  } else if (is_told_to_stop(call_)) {
    cut_ = stopped_run();
    deadline_ = std::min(interrupted_at_.load(), now) + job_.grace;
  } else if (is_over_memory) {
    cut_at_limit(
        {fmt::format("the job used more than max_memory_bytes ({})", job_.max_memory_bytes)}, now);
  } else if (relay_.has_too_much_output()) {
    cut_at_limit(
        {fmt::format("the job wrote more than max_output_bytes ({})", job_.max_output_bytes)}, now);
  } else if (is_running && now >= deadline_) {
    cut_at_limit({fmt::format("the job ran for timeout_ms ({})", job_.timeout.count()),
                  relay_.explained_errors()},
                 now);
  }
  if (cut_ && is_running && now >= tell_at_) {
    tell_at_ = core::Instant::max();
    call_.watcher->cut_short(*cut_);
  }
  // A tree that is over its memory gets no grace in which to take more.
  if (is_cut_short() && (now >= deadline_ || is_over_memory || call_.kill.stop_requested())) {
    process_.tree().kill();
    is_killed_ = true;
  }
}

void RunDriver::cut_at_limit(Failure failure, core::Instant now) {
  cut_ = {JobResult::End::over_limit, {}, std::move(failure)};
  deadline_ = now + job_.grace;
  if (on_stop_) OnStop{*this}();
  if (call_.watcher) tell_at_ = now + kTimeToExitBeforeReply;
}

JobResult RunDriver::finish(const std::optional<os::ProcessExit>& exit) {
  // What is in the pipes cannot be traced to one run of a row, so it is left for a run that fails.
  if (on_stop_ || !exit || !exit->succeeded()) relay_output();
  if (!is_over()) enforce(core::Clock::now(), process_.tree().exceeds_memory(), false);
  if (!cut_ && relay_.has_too_much_output()) enforce(core::Clock::now(), false, false);
  relay_.finish();
  if (cut_ || !exit) return cut_.value_or(stopped_run());
  if (exit->succeeded()) return {JobResult::End::exited, 0};
  if (exit->signal != 0) {
    return {JobResult::End::exited, {}, {describe_exit(*exit), relay_.explained_errors()}};
  }
  return {JobResult::End::exited,
          exit->code,
          {describe_exit(*exit), relay_.explained_errors_or_output()}};
}

JobResult run_cold(const Launch& launch, bool low_priority, JobRecord& record) {
  InputReader input(launch.call.input);
  JobProcess process(cold_options(launch.job, launch.invocation, low_priority), record);
  try {
    RunDriver driver(launch, process, {}, std::move(input), false);
    while (!driver.is_over()) driver.step();
    return driver.finish(process.exit());
  } catch (const std::exception& error) {
    return broken_run(error);
  }
}

JobResult broken_run(const std::exception& error) {
  return {JobResult::End::exited, {}, {error.what()}};
}

}  // namespace tidepool::service
