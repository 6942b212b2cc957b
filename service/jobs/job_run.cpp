#include "service/jobs/job_run.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/pool/this_worker.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kErrorTailBytes = 1024;

// Passes a tree's processor time to the worker's pool. A reading costs several system calls, so a
// tree that only waits is read less and less often.
class CpuReporter {
 public:
  explicit CpuReporter(const os::Process& process) : process_(process) {}

  core::Instant due() const { return due_; }

  void report() {
    const double total = std::max(process_.cpu_seconds(), reported_);
    const double used = total - std::exchange(reported_, total);
    core::this_worker::add_child_cpu(used);
    interval_ = used > 0 ? kShortest : std::min(2 * interval_, kLongest);
    due_ = core::Clock::now() + interval_;
  }

 private:
  static constexpr core::Duration kShortest = 15ms, kLongest = 240ms;

  const os::Process& process_;
  double reported_ = 0;
  core::Duration interval_ = kShortest;
  core::Instant due_ = core::Clock::now() + kShortest;
};

os::ProcessOptions process_options(const config::JobSettings& job) {
  const auto program = os::find_program(core::path_from_utf8(job.command.front()));
  if (!program) {
    throw std::runtime_error("cannot start " + job.command.front() + ": no such program");
  }
  return {.program = *program,
          .arguments = {job.command.begin() + 1, job.command.end()},
          .cwd = job.cwd,
          .env = job.env,
          .low_priority = core::this_worker::priority() == Priority::low};
}

// Cuts between UTF-8 characters.
void keep_tail(std::string& text) {
  if (text.size() <= kErrorTailBytes) return;
  std::size_t start = text.size() - kErrorTailBytes;
  for (int skipped = 0; skipped < 3 && (text[start] & 0xC0) == 0x80; ++skipped) ++start;
  text.erase(0, start);
}

}  // namespace

JobResult run_job(const config::JobSettings& job, std::string_view input,
                  const std::stop_token& stop) {
  using End = JobResult::End;
  if (stop.stop_requested()) return {End::stopped};

  const core::Instant deadline = core::Clock::now() + job.timeout;
  core::this_worker::add_child_cpu(0);
  os::Process process(process_options(job), input);
  // Killed by the thread that asks, since a stopping server may exit before this one wakes.
  const std::stop_callback on_stop(stop, [&process] { process.kill(); });
  CpuReporter cpu(process);
  os::ProcessOutput output;
  for (;;) {
    const auto exit = process.exchange(std::min(deadline, cpu.due()), output);
    const core::Instant now = core::Clock::now();
    if (exit || now >= cpu.due()) cpu.report();
    keep_tail(output.err);

    if (output.out.size() > job.max_output_bytes) return {End::too_much_output};
    if (stop.stop_requested() && !(exit && exit->succeeded())) return {End::stopped};
    if (exit) return {End::exited, *exit, std::move(output.out), std::move(output.err)};
    if (now >= deadline) return {End::timed_out};
  }
}

}  // namespace tidepool::service
