#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "service/jobs/failure_text.h"
#include "service/jobs/function_pace.h"
#include "service/jobs/job_process.h"
#include "service/jobs/run_driver.h"

namespace tidepool::service {

class RunnerStart;

// A process that takes runs over its channel, and the server's side of the protocol in
// docs/warm-jobs.md. One thread at a time owns it. The destructor kills it.
class RunnerProcess {
 public:
  enum class State {
    ready,
    finished,  // It has made its last run, and would exit if it were asked.
    broken,    // It has exited, or nothing more that it does can be trusted.
  };

  // Starts it and waits until it is ready. Throws, also if `cancel` ends the wait. The settings,
  // the record and the pace must outlive this.
  RunnerProcess(const config::JobSettings& job, const RunnerStart& start, JobRecord& record,
                FunctionPace& pace, const std::stop_token& cancel);

  State state() const { return state_; }
  core::Instant started_at() const { return started_at_; }

  // Why it is no longer ready, if the runner or its script is to blame.
  const std::string& complaint() const { return complaint_; }

  // Between runs. Sees, without waiting, whether it has exited or done anything unasked.
  void poll_idle();

  // Nothing if it has not begun the run and never will. Throws only before the run is sent.
  std::optional<JobResult> run(const Launch& launch);

  // For a function. Sends as many of these as fit in one write. See Job::run_row().
  void run_row(std::span<const Launch> launches, CallRow& row);

  // Closes its channel, and waits for it to exit until the deadline or until `cancel`.
  void dismiss(core::Instant deadline, const std::stop_token& cancel);

 private:
  // The bytes that follow a function's "returned" or "errors" line.
  struct Payload {
    std::size_t size_left = 0;
    bool is_result = false;
  };

  // What the runner has said of the run under way.
  struct Answer {
    bool is_whole() const { return exit || is_stale || is_dropped; }

    std::optional<os::ProcessExit> exit;
    bool is_stale = false, is_dropped = false;  // Either way it has not begun.
    bool is_json = false;
    std::optional<Payload> payload;
  };

  void wait_until_ready(const std::stop_token& cancel);
  StartFailure failed_start(const std::string& cause);
  void bound_early_output();
  void add_head(const Launch& launch, std::uint64_t input_size, std::string& text) const;
  void begin_sending();
  std::size_t send_row(std::span<const Launch> launches, CallRow& row);
  void await_or_take_back(RunDriver& driver, Answer& answer, core::Instant due);
  void await_dropped();
  std::optional<JobResult> follow(RunDriver& driver, Answer& answer);
  void read_channel(RunDriver& driver, Answer& answer);
  void read_line(std::string_view line, Answer& answer);
  JobResult finish(RunDriver& driver, const os::ProcessExit& exit);

  const config::JobSettings& job_;
  const bool is_custom_, is_function_;
  const core::Instant started_at_ = core::Clock::now();
  FunctionPace& pace_;
  JobProcess process_;
  State state_ = State::broken;
  std::size_t runs_ = 0;
  std::size_t unanswered_ = 0;  // Runs that were sent, and have not been taken back.
  bool has_read_runs_ = false;  // It is known to have read them.
  bool owes_dropped_ = false;   // It has been sent "back", and has yet to answer that.
  core::Instant members_noted_at_;
  std::string complaint_;
};

// The cause given when timeout_ms passes before a job has a process.
StartFailure not_ready_in_time(const config::JobSettings& job);

}  // namespace tidepool::service
