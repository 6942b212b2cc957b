#include "service/jobs/warm_process.h"

#include "config/job_command.h"
#include "core/format.h"
#include "core/text.h"
#include "service/jobs/failure_text.h"
#include "service/jobs/job_problems.h"
#include "service/jobs/runner_sources.h"

namespace tidepool::service {
namespace {

using config::Warm;

std::string_view runner_for(const config::JobSettings& job) {
  if (job.warm == Warm::custom) return {};
  return job.warm == Warm::python ? python_runner_source() : powershell_runner_source();
}

// In place of the script, the interpreter gets one line that reads the runner from the channel.
os::ProcessOptions runner_options(const config::JobSettings& job, bool low_priority) {
  std::vector<std::string> command = job.command;
  command.resize(config::fixed_words(job));
  std::string script;
  if (job.warm != Warm::custom) {
    script = command.back();
    command.pop_back();
    if (command.empty()) command = interpreter_named_in(core::path_from_utf8(script));
    if (command.empty()) throw std::runtime_error("cannot start " + script + ": not a program");
  }
  const std::size_t size = runner_for(job).size();
  if (job.warm == Warm::python) {
    command.insert(command.end(),
                   {"-c", fmt::format("import sys;exec(sys.stdin.buffer.read({}))", size)});
  } else if (job.warm == Warm::powershell) {
    const std::string last = core::to_lower(command.back());
    if (last.size() > 1 && std::string_view("file").starts_with(last.substr(1))) command.pop_back();
    command.insert(command.end(),
                   {"-Command", fmt::format("$c=[char[]]::new({0});$null=[Console]::In.ReadBlock("
                                            "$c,0,{0});& ([scriptblock]::Create(-join $c))",
                                            size)});
  }
  os::ProcessOptions options = process_options(job, command, low_priority);
  options.channel = true;
  if (!script.empty()) options.env["TIDEPOOL_SCRIPT"] = script;
  return options;
}

std::string encode(const Run& run) {
  std::string arguments, variables;
  for (const std::string& argument : run.invocation.arguments) arguments.append(argument) += '\0';
  for (const auto& [name, value] : run.invocation.variables) {
    variables.append(name).append("=").append(value) += '\0';
  }
  return fmt::format("run {} {} {}\n{}{}{}", arguments.size(), variables.size(), run.input.size(),
                     arguments, variables, run.input);
}

}  // namespace

WarmProcess::WarmProcess(const config::JobSettings& job, bool low_priority)
    : job_(job), process_(job, runner_options(job, low_priority), runner_for(job)) {}

StartFailure WarmProcess::failed_start(const Failure& why) {
  state_ = State::spent;
  return StartFailure(
      {fmt::format("cannot start {}: {}", job_.command.front(), why.cause), why.detail});
}

void WarmProcess::hear_greeting() {
  const auto line = process_.take_line();
  if (!line) return;
  if (*line != "ready") throw failed_start({"its first line on the channel was not \"ready\""});
  if (process_.has_exited()) throw failed_start({"it ended as soon as it was ready"});
  state_ = State::ready;
  is_between_runs_ = true;
  own_members_ = process_.tree().members();
}

void WarmProcess::look_in(core::Instant now) {
  if (const auto result = process_.look_in()) {
    is_between_runs_ = false;
    if (is_starting()) throw failed_start(describe_failure(job_, *result));
    state_ = State::spent;
    complaint_ = "it ended between runs, with " + describe_failure(job_, *result).cause;
    return;
  }
  if (is_starting()) hear_greeting();
  if (is_starting() && now > started_ + job_.timeout) {
    throw failed_start(
        {fmt::format("it was not ready within timeout_ms ({})", job_.timeout.count())});
  }
}

std::optional<RunResult> WarmProcess::wait_until_ready(const Run& run) {
  auto result = process_.attend({.stop = run.stop, .deadline = run.deadline});
  if (!result) {
    hear_greeting();
  } else if (result->end == RunResult::End::stopped) {
    state_ = State::spent;
  } else if (result->end == RunResult::End::timed_out) {
    throw failed_start(
        {fmt::format("it was not ready within timeout_ms ({})", job_.timeout.count())});
  } else {
    throw failed_start(describe_failure(job_, *result));
  }
  return result;
}

std::optional<RunResult> WarmProcess::run(const Run& run) {
  state_ = State::spent;  // Unless all goes well.
  is_between_runs_ = false;
  process_.forget_output();
  request_ = encode(run);
  process_.tree().send(request_);
  for (;;) {
    if (auto result = process_.attend(run)) return result;
    const std::string line = process_.take_line().value();
    if (line == "stale") return std::nullopt;
    if (line.starts_with("leaving ")) {
      complaint_ = line.substr(8);
      continue;
    }
    const auto code =
        line.starts_with("done ") ? core::parse_number<long long>(line.substr(5)) : std::nullopt;
    if (!code) throw std::runtime_error("the runner wrote a line that is not in the protocol");
    return finish(run, {*code});
  }
}

RunResult WarmProcess::finish(const Run& run, os::ProcessExit exit) {
  // What the run left behind may still be writing, and must not meet the next run. So the process
  // ends as a cold one does.
  if (process_.tree().members() > own_members_) {
    complaint_ = "the script left a process behind";
    dismiss();
    std::optional<RunResult> result;
    while (!(result = process_.attend(run))) process_.take_line();
    result->exit = exit;
    return std::move(*result);
  }
  if (process_.tree().exceeds_memory()) return {RunResult::End::too_much_memory};
  RunResult result = process_.conclude(exit, run.watcher);
  std::string().swap(request_);
  if (process_.has_exited()) return result;
  // One that has been told to stop may have been killed just as it finished.
  if (++runs_ != job_.max_runs && !run.stop.stop_requested()) state_ = State::ready;
  is_between_runs_ = true;
  return result;
}

void WarmProcess::dismiss() { process_.tree().close_channel(); }

void WarmProcess::wait_for_exit(core::Instant deadline) {
  os::ProcessOutput unwanted;
  while (is_between_runs_) {
    is_between_runs_ = !process_.tree().exchange(deadline, unwanted);
    unwanted = {};
    if (core::Clock::now() >= deadline) return;
  }
}

}  // namespace tidepool::service
