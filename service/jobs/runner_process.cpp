#include "service/jobs/runner_process.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "service/jobs/start_options.h"

namespace tidepool::service {
namespace {

// After a longer pause between runs, the tree's members are noted afresh, so that has_new_member()
// need not examine every process that began meanwhile.
constexpr std::chrono::milliseconds kLongestPauseExamined{10};

// A runner takes this in one read, so it has read all of a row or none.
constexpr std::size_t kMostRowBytes = 32 << 10;

// A process that leaves a row unread for this long is killed, so that the runs can go elsewhere.
constexpr std::chrono::seconds kLongestUnread{1};

std::string list_positions(const Invocation& invocation) {
  std::string text;
  for (const Invocation::List& list : invocation.lists) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", list.begin, list.size);
  }
  return text;
}

}  // namespace

StartFailure not_ready_in_time(const config::JobSettings& job) {
  return {JobResult::End::start_failed,
          {fmt::format("cannot start {}: it was not ready within timeout_ms ({})",
                       job.command.front(), job.timeout.count())}};
}

RunnerProcess::RunnerProcess(const config::JobSettings& job, const RunnerStart& start,
                             JobRecord& record, FunctionPace& pace, const std::stop_token& cancel)
    : job_(job),
      is_custom_(job.warm == config::Warm::custom),
      is_function_(!job.function.empty()),
      pace_(pace),
      process_(start.options(), record) {
  process_.tree().send(std::string(start.source()));
  wait_until_ready(cancel);
  state_ = State::ready;
}

void RunnerProcess::wait_until_ready(const std::stop_token& cancel) {
  const std::stop_callback on_cancel(cancel, [this] { process_.tree().kill(); });
  const core::Instant deadline = started_at_ + job_.timeout;
  std::string reason;
  for (;;) {
    const std::optional<std::string> line = process_.take_line();
    if (line == "ready") break;
    if (line && line->starts_with("leaving ")) {
      reason = line->substr(line->find(' ') + 1);
      continue;
    }
    if (line) throw failed_start("its first line on the channel was not \"ready\"");
    if (const auto& exit = process_.exit())
      throw failed_start(reason.empty() ? describe_exit(*exit) : reason);
    if (core::Clock::now() >= deadline) throw not_ready_in_time(job_);
    process_.exchange(deadline);
    bound_early_output();
    if (process_.is_found_over_memory(core::Clock::now())) {
      throw failed_start(
          fmt::format("the job used more than max_memory_bytes ({})", job_.max_memory_bytes));
    }
  }
  if (process_.exit()) throw failed_start("it ended as soon as it was ready");
  process_.drain();
}

StartFailure RunnerProcess::failed_start(const std::string& cause) {
  OutputRelay written(job_, {}, nullptr);
  written.add_errors(process_.output().err);
  written.finish();
  return {JobResult::End::start_failed,
          {fmt::format("cannot start {}: {}", job_.command.front(),
                       SecretMask(job_.secrets).apply(cause)),
           written.explained_errors()}};
}

// One byte more than max_output_bytes is enough to fail the run that this output belongs to.
void RunnerProcess::bound_early_output() {
  os::ProcessOutput& output = process_.output();
  if (output.out.size() > job_.max_output_bytes) output.out.resize(job_.max_output_bytes + 1);
  keep_end(output.err, OutputRelay::kErrorsKept);
}

void RunnerProcess::poll_idle() {
  if (state_ != State::ready) return;
  process_.exchange(core::Clock::now());
  bound_early_output();
  os::ProcessOutput& output = process_.output();
  if (output.channel.starts_with("stale")) {
    state_ = State::finished;
    return;
  }
  if (const auto& exit = process_.exit()) {
    complaint_ = "it ended between runs, with " + describe_exit(*exit);
  } else if (!output.channel.empty()) {
    complaint_ = "it wrote on its channel between runs";
  } else if (!output.out.empty() && runs_ > 0 && !is_function_) {
    complaint_ = "it wrote output between runs";
  }
  if (!complaint_.empty()) state_ = State::broken;
}

void RunnerProcess::add_head(const Launch& launch, std::uint64_t input_size,
                             std::string& text) const {
  const Invocation& invocation = launch.invocation;
  std::string arguments, variables;
  if (!is_function_) {
    for (const std::string& argument : invocation.arguments) arguments.append(argument) += '\0';
  }
  for (const auto& [name, value] : invocation.variables) {
    variables.append(name).append("=").append(value) += '\0';
  }
  const std::string params = !is_function_         ? list_positions(invocation)
                             : job_.params.empty() ? ""
                                                   : invocation.typed_params;
  const std::string cwd = core::to_utf8(invocation.cwd),
                    file = core::to_utf8(launch.call.input.file);
  const auto end = std::back_inserter(text);
  fmt::format_to(end, "run {} {} {}", arguments.size(), variables.size(), input_size);
  const bool has_extras = !is_custom_ && !(params.empty() && cwd.empty() && file.empty());
  if (has_extras) fmt::format_to(end, " {} {} {}", params.size(), cwd.size(), file.size());
  text.append("\n").append(arguments).append(variables);
  if (has_extras) text.append(params).append(cwd).append(file);
}

void RunnerProcess::begin_sending() {
  if (is_function_) process_.drain();  // What came late from the last run is not this one's.
  // What a fresh process wrote as it did the script's imports is the start of the script's output.
  if (is_custom_ || is_function_ || !is_used_once(job_)) {
    process_.output().out.clear();
    process_.output().err.clear();
  }
  has_read_runs_ = false;
  state_ = State::broken;  // Unless all goes well.
}

std::optional<JobResult> RunnerProcess::run(const Launch& launch) {
  // Our own runners open an input's file for themselves.
  const JobInput& given = launch.call.input;
  InputReader input(is_custom_ || given.file.empty() ? given : JobInput{});
  std::string head;
  add_head(launch, input.size_left(), head);

  // A function's process is spared these system calls: it may keep children, and one that has died
  // shows by leaving the run unread.
  if (!is_function_) {
    poll_idle();
    const core::Instant now = core::Clock::now();
    if (now > members_noted_at_ + kLongestPauseExamined) process_.tree().note_members();
  }
  if (state_ != State::ready) return std::nullopt;
  begin_sending();
  unanswered_ = 1;

  std::optional<JobResult> result;
  try {
    RunDriver driver(launch, process_, std::move(head), std::move(input), true);
    Answer answer;
    result = follow(driver, answer);
  } catch (const std::exception& error) {
    state_ = State::broken;
    return broken_run(error);
  }
  // It may have been signalled just as it finished.
  if (is_told_to_stop(launch.call)) state_ = State::broken;
  return result;
}

std::size_t RunnerProcess::send_row(std::span<const Launch> launches, CallRow& row) {
  if (state_ != State::ready) return 0;
  std::string text;
  std::size_t count = 0;
  for (const Launch& launch : launches) {
    const JobCall& call = launch.call;
    if (is_told_to_stop(call)) break;
    if (!call.input.file.empty() || call.input.bytes.size() > kMostRowBytes) break;
    const std::size_t before = text.size();
    add_head(launch, call.input.bytes.size(), text);
    text += call.input.bytes;
    if (text.size() > kMostRowBytes) {
      text.resize(before);
      break;
    }
    if (runs_ + ++count == job_.max_runs) break;
  }
  if (count == 0) return 0;
  begin_sending();
  row.sending(count);
  process_.tree().send(std::move(text));
  return count;
}

void RunnerProcess::run_row(std::span<const Launch> launches, CallRow& row) {
  const core::Instant due = core::Clock::now() + FunctionPace::kLongestRow;
  unanswered_ = send_row(launches, row);
  for (std::size_t i = 0; unanswered_ > 0; ++i) {
    const Launch& launch = launches[i];
    std::optional<JobResult> result;
    bool was_in_charge = false;
    state_ = State::broken;
    {
      RunDriver driver(launch, process_);
      Answer answer;
      read_channel(driver, answer);
      if (unanswered_ > 1) await_or_take_back(driver, answer, due);
      if (!answer.is_whole()) {
        unanswered_ = 1;
        row.keep_only(i + 1);
        driver.take_charge();
        was_in_charge = true;
      }
      result = follow(driver, answer);
    }
    if (was_in_charge && launch.call.stop.stop_requested()) state_ = State::broken;
    if (launch.call.kill.stop_requested()) state_ = State::broken;
    if (!result) break;
    // As with a run alone, what has been cut short is dead before its result is final.
    if (--unanswered_ == 0 && state_ == State::broken) process_.tree().kill();
    row.ended(std::move(*result));
    if (unanswered_ == 0) row.keep_only(i + 1);
  }
  if (owes_dropped_) await_dropped();
}

// Returns with the whole answer, or once no run behind this one can begin. The runner looks for
// "back" after each answer. So if "back" has been sent and this answer has not come yet, the runner
// will drop the rest of the row.
void RunnerProcess::await_or_take_back(RunDriver& driver, Answer& answer, core::Instant due) {
  os::Process& tree = process_.tree();
  while (!answer.is_whole() && !driver.is_over() && !owes_dropped_) {
    const core::Instant now = core::Clock::now();
    if (now >= due && !tree.has_unread_input()) {
      has_read_runs_ = owes_dropped_ = true;
      tree.send("back\n");
      process_.drain();
    } else {
      if (now >= due + kLongestUnread && tree.has_unread_input()) tree.kill();
      // To wake for each answer would cost more than the run did. The runner writes a byte to its
      // standard output at the end of a row.
      process_.exchange(std::max(due, now + std::chrono::milliseconds(1)),
                        os::Process::Channel::ignored);
      process_.drain();
      bound_early_output();
      process_.is_found_over_memory(now);  // For the pool's count of processor time.
    }
    read_channel(driver, answer);
  }
}

void RunnerProcess::await_dropped() {
  if (state_ != State::ready) return;
  state_ = State::broken;
  const core::Instant deadline = core::Clock::now() + kLongestUnread;
  std::optional<std::string> line;
  while (!(line = process_.take_line()) && !process_.exit() && core::Clock::now() < deadline) {
    process_.exchange(deadline);
    bound_early_output();
  }
  owes_dropped_ = false;
  if (line == "dropped") state_ = State::ready;
}

// An answer on the channel wins over an exit that followed it, even if both are seen at once.
std::optional<JobResult> RunnerProcess::follow(RunDriver& driver, Answer& answer) {
  while (!answer.is_whole() && !driver.is_over()) {
    driver.step();
    read_channel(driver, answer);
  }
  if (answer.exit) {
    has_read_runs_ = true;
    JobResult result = finish(driver, *answer.exit);
    result.output_is_json = answer.is_json;
    return result;
  }
  if (answer.is_whole() && !driver.is_cut_short()) {
    state_ = answer.is_stale ? State::finished : State::ready;
    return std::nullopt;
  }
  // A function is called only once its whole run has been read.
  if (is_function_ && !driver.is_cut_short() && !has_read_runs_ &&
      process_.tree().has_unread_input()) {
    complaint_ = "it ended between runs";
    return std::nullopt;
  }
  process_.drain();
  JobResult result = driver.finish(process_.exit());
  if (is_function_ && result.succeeded())
    return broken_run(std::runtime_error("the function's process exited without a result"));
  return result;
}

void RunnerProcess::read_channel(RunDriver& driver, Answer& answer) {
  std::string& channel = process_.output().channel;
  while (!answer.is_whole()) {
    if (!answer.payload) {
      const std::optional<std::string> line = process_.take_line();
      if (!line) return;
      read_line(*line, answer);
      continue;
    }
    Payload& payload = *answer.payload;
    const std::string_view bytes = std::string_view(channel).substr(0, payload.size_left);
    payload.is_result ? driver.relay().add_output(bytes) : driver.relay().add_errors(bytes);
    payload.size_left -= bytes.size();
    channel.erase(0, bytes.size());
    if (payload.size_left > 0) return;
    if (payload.is_result) answer.exit.emplace();
    answer.payload.reset();
  }
}

void RunnerProcess::read_line(std::string_view line, Answer& answer) {
  const std::string_view verb = core::take_word(line);
  const std::string_view rest = line;
  const auto number = core::parse_number<long long>(core::take_word(line));
  if (verb == "stale" && rest.empty()) {
    answer.is_stale = true;
  } else if (verb == "dropped" && rest.empty() && std::exchange(owes_dropped_, false)) {
    answer.is_dropped = true;
  } else if (verb == "leaving") {
    complaint_ = rest;
  } else if (verb == "done" && number && line.empty()) {
    answer.exit = {*number};
    if (is_function_) pace_.note_failure();
  } else if (is_function_ && (verb == "returned" || verb == "errors") && number && *number >= 0) {
    answer.payload = {static_cast<std::size_t>(*number), verb == "returned"};
    answer.is_json = core::take_word(line) == "json";
    if (const auto microseconds = core::parse_number<std::uint32_t>(line)) {
      pace_.note(std::chrono::microseconds(*microseconds), answer.payload->size_left);
    }
  } else {
    throw std::runtime_error("the runner wrote a line that is not in the protocol");
  }
}

JobResult RunnerProcess::finish(RunDriver& driver, const os::ProcessExit& exit) {
  os::Process& tree = process_.tree();
  if (!is_function_ && !driver.is_cut_short() && tree.has_new_member()) {
    // What the run left behind may still be writing, and must not meet the next run. So the process
    // ends as a cold one does.
    if (!is_used_once(job_)) complaint_ = "the script left a process behind";
    tree.end_input();
    while (!driver.is_over()) {
      driver.step();
      process_.output().channel.clear();
    }
  }
  members_noted_at_ = core::Clock::now();
  if (unanswered_ == 1 || !exit.succeeded()) process_.drain();
  JobResult result = driver.finish(exit);
  ++runs_;
  if (driver.is_over() || driver.is_cut_short()) return result;

  const std::string& channel = process_.output().channel;
  const bool expects_more = unanswered_ > 1 || owes_dropped_;
  if (!channel.empty() && !expects_more && !channel.starts_with("stale")) {
    complaint_ = "it wrote on its channel after the end of a run";
  } else if (driver.has_input_left() || (is_custom_ && tree.has_unread_input())) {
    complaint_ = "it ended a run before it had read the input";
  } else {
    const bool has_done_enough = runs_ == job_.max_runs || is_used_once(job_);
    state_ = has_done_enough || !complaint_.empty() ? State::finished : State::ready;
  }
  return result;
}

void RunnerProcess::dismiss(core::Instant deadline, const std::stop_token& cancel) {
  if (state_ == State::broken) return;
  const std::stop_callback on_cancel(cancel, [this] { process_.tree().kill(); });
  process_.tree().end_input();
  os::ProcessOutput unwanted;
  while (!process_.exit() && core::Clock::now() < deadline &&
         !process_.tree().exchange(deadline, unwanted))
    unwanted = {};
}

}  // namespace tidepool::service
