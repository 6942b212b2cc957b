#include <exception>
#include <utility>

#include "core/format.h"
#include "core/log.h"
#include "service/jobs/job_run.h"
#include "service/jobs/jobs.h"

namespace tidepool::service {
namespace {

std::string describe(const os::ProcessExit& exit) {
  if (exit.signal != 0) return fmt::format("killed by signal {}", exit.signal);
  // Windows reports a crash as a status such as 0xC0000005, which is known by that spelling.
  if (exit.code >= 0x80000000) return fmt::format("exit code 0x{:X}", exit.code);
  return fmt::format("exit code {}", exit.code);
}

std::string on_one_line(std::string text) {
  std::erase(text, '\r');
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return core::escape_controls(text);
}

// The reply, and the part of it that may be logged: standard error can quote the input.
struct Verdict {
  Reply reply;
  std::string outcome;
};

Verdict interrupted(const std::string& why) {
  return {Reply::interrupted(why), "interrupted, " + why};
}

Verdict failed(const std::string& why, const std::string& detail = {}) {
  return {Reply::failed(detail.empty() ? why : why + ": " + detail), "failed, " + why};
}

Verdict judge(const config::JobSettings& job, JobResult result) {
  switch (result.end) {
    case JobResult::End::timed_out:
      return interrupted(fmt::format("the job ran for timeout_ms ({})", job.timeout.count()));
    case JobResult::End::too_much_output:
      return interrupted(
          fmt::format("the job wrote more than max_output_bytes ({})", job.max_output_bytes));
    case JobResult::End::stopped:
      return interrupted("the job was stopped");
    case JobResult::End::exited:
      break;
  }
  if (result.exit.succeeded()) return {Reply::data(std::move(result.output)), "ok"};
  return failed(describe(result.exit), on_one_line(std::move(result.error_tail)));
}

Verdict run(const config::JobSettings& job, const Request& request) {
  std::string input(request.argument);
  if (!request.sent_as_data && !input.empty()) input += '\n';
  try {
    return judge(job, run_job(job, input, request.stop));
  } catch (const std::exception& error) {
    return failed(error.what());
  }
}

}  // namespace

Handler job_handler(const std::string& name, const config::JobSettings& job) {
  return [name, job](const Request& request) {
    const core::Instant start = core::Clock::now();
    Verdict verdict = run(job, request);
    const auto took = std::chrono::round<std::chrono::milliseconds>(core::Clock::now() - start);
    log::at(verdict.reply.status == Reply::Status::data ? log::Level::info : log::Level::warn,
            "job {} for {} took {} ms: {}", name, request.peer, took.count(), verdict.outcome);
    return std::move(verdict.reply);
  };
}

}  // namespace tidepool::service
