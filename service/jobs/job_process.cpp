#include "service/jobs/job_process.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "config/job_command.h"
#include "core/pool/this_worker.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using End = RunResult::End;

// A measurement costs several system calls, so a tree that only waits gets fewer and fewer.
constexpr core::Duration kShortestInterval = 15ms, kLongestInterval = 240ms;

// Enough for the longest error message that anyone would read.
constexpr std::size_t kErrorTailBytes = 1 << 20;
constexpr std::size_t kLongestLine = 4096;

bool sets_python_encoding(const std::pair<const std::string, std::string>& variable) {
  return core::equal_ignoring_case(variable.first, "PYTHONIOENCODING") ||
         core::equal_ignoring_case(variable.first, "PYTHONUTF8");
}

}  // namespace

os::ProcessOptions process_options(const config::JobSettings& job,
                                   const std::vector<std::string>& command, bool low_priority) {
  const auto program = os::find_program(core::path_from_utf8(command.front()));
  if (!program) throw std::runtime_error("cannot start " + command.front() + ": no such program");
  os::ProcessOptions options{.program = *program,
                             .arguments = {command.begin() + 1, command.end()},
                             .cwd = job.cwd,
                             .env = job.env,
                             .low_priority = low_priority,
                             .max_memory_bytes = job.max_memory_bytes};
  if (os::conventions().has_code_pages && std::ranges::none_of(job.env, sets_python_encoding)) {
    options.env["PYTHONIOENCODING"] = "utf-8:surrogateescape";
  }
  return options;
}

JobProcess::JobProcess(const config::JobSettings& job, const os::ProcessOptions& options,
                       std::string_view input)
    : job_(job),
      process_(options, input),
      measure_interval_(kShortestInterval),
      measure_due_(core::Clock::now() + kShortestInterval) {}

bool JobProcess::measure(core::Instant now) {
  const double total = std::max(process_.cpu_seconds(), cpu_reported_);
  const double used = total - std::exchange(cpu_reported_, total);
  core::this_worker::add_child_cpu(used);
  measure_interval_ =
      used > 0 ? kShortestInterval : std::min(2 * measure_interval_, kLongestInterval);
  measure_due_ = now + measure_interval_;
  return !process_.exceeds_memory();
}

std::optional<RunResult> JobProcess::attend(const Run& run) {
  core::this_worker::add_child_cpu(0);
  // Killed by the thread that asks, since a stopping server may exit before this one wakes.
  const std::stop_callback on_stop(run.stop, [this] { process_.kill(); });
  while (output_.said.find('\n') == std::string::npos) {
    if (exit_) return conclude(*exit_, run.watcher);
    if (output_.said.size() > kLongestLine) output_.said += '\n';
    const std::size_t out_size = output_.out.size(), err_size = output_.err.size();
    exit_ = process_.exchange(std::min(run.deadline, measure_due_), output_);
    tell(run.watcher, out_size, err_size);
    const core::Instant now = core::Clock::now();
    if (output_.err.size() > 2 * kErrorTailBytes) {
      output_.err.erase(0, output_.err.size() - kErrorTailBytes);
    }

    if ((exit_ || now >= measure_due_) && !measure(now)) return RunResult{End::too_much_memory};
    if (output_.out.size() > job_.max_output_bytes) return RunResult{End::too_much_output};
    if (run.stop.stop_requested() && !(exit_ && exit_->succeeded())) return RunResult{End::stopped};
    if (!exit_ && now >= run.deadline) return RunResult{End::timed_out};
  }
  return std::nullopt;
}

void JobProcess::tell(RunWatcher* watcher, std::size_t out_size, std::size_t err_size) const {
  const std::string_view allowed = std::string_view(output_.out).substr(0, job_.max_output_bytes);
  const std::string_view out = allowed.substr(std::min(out_size, allowed.size()));
  const std::string_view err = std::string_view(output_.err).substr(err_size);
  if (watcher && !out.empty()) watcher->wrote_output(out);
  if (watcher && !err.empty()) watcher->wrote_errors(err);
}

RunResult JobProcess::conclude(os::ProcessExit exit, RunWatcher* watcher) {
  const std::size_t out_size = output_.out.size(), err_size = output_.err.size();
  process_.drain(output_);
  tell(watcher, out_size, err_size);
  RunResult result{End::exited, exit, std::exchange(output_.out, {}),
                   std::exchange(output_.err, {})};
  return result.output.size() > job_.max_output_bytes ? RunResult{End::too_much_output}
                                                      : std::move(result);
}

std::optional<RunResult> JobProcess::look_in() {
  if (!exit_) exit_ = process_.exchange(core::Clock::now(), output_);
  output_.out.clear();
  if (exit_) return conclude(*exit_, nullptr);
  if (output_.err.size() > kErrorTailBytes) output_.err.clear();
  return std::nullopt;
}

std::optional<std::string> JobProcess::take_line() {
  const std::size_t end = output_.said.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = output_.said.substr(0, end);
  output_.said.erase(0, end + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

void JobProcess::forget_output() {
  process_.drain(output_);
  output_.out.clear();
  output_.err.clear();
}

ColdLauncher::ColdLauncher(const config::JobSettings& job, bool low_priority, JobRecord& record)
    : job_(job),
      fixed_words_(job.command.begin(),
                   job.command.begin() + static_cast<std::ptrdiff_t>(config::fixed_words(job))),
      low_priority_(low_priority),
      record_(record) {}

RunResult ColdLauncher::run(const Run& run) {
  const auto& [arguments, variables] = run.invocation;
  os::ProcessOptions options = process_options(job_, fixed_words_, low_priority_);
  options.arguments.insert(options.arguments.end(), arguments.begin(), arguments.end());
  for (const auto& [name, value] : variables) options.env[name] = value;
  JobProcess process(job_, options, run.input);
  const JobRecord::Process counted(record_);
  return process.attend(run).value();
}

}  // namespace tidepool::service
