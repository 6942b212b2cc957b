#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

#include "service/jobs/failure_text.h"
#include "service/jobs/job_process.h"

namespace tidepool::service {

// One long-lived runner, and the server's side of the protocol in docs/warm-jobs.md. One thread at
// a time owns it.
class WarmProcess {
 public:
  // Starts it, and does not wait for it to be ready. Throws std::runtime_error.
  WarmProcess(const config::JobSettings& job, bool low_priority);

  bool is_ready() const { return state_ == State::ready; }
  bool is_starting() const { return state_ == State::starting; }
  bool is_spent() const { return state_ == State::spent; }

  // Whether it is alive and waits for a request, so that it would exit when asked.
  bool is_between_runs() const { return is_between_runs_; }

  // Why it is spent, if the runner or its script is to blame.
  const std::string& complaint() const { return complaint_; }

  // These two throw std::runtime_error if it turns out that it cannot start. The first never waits.
  // The second has a result if the run came to its end first.
  void look_in(core::Instant now);
  std::optional<RunResult> wait_until_ready(const Run& run);

  // Nothing if the runner is out of date, and has not begun the run.
  std::optional<RunResult> run(const Run& run);

  // Asks it to exit, and gives it until the deadline. The destructor kills it.
  void dismiss();
  void wait_for_exit(core::Instant deadline);

 private:
  enum class State { starting, ready, spent };

  void hear_greeting();
  RunResult finish(const Run& run, os::ProcessExit exit);
  StartFailure failed_start(const Failure& why);

  const config::JobSettings& job_;
  const core::Instant started_ = core::Clock::now();
  std::string request_;  // Outlives the process, which may still be reading it.
  JobProcess process_;
  State state_ = State::starting;
  bool is_between_runs_ = false;
  std::size_t own_members_ = 0;  // A launcher or a console host makes it more than one.
  std::size_t runs_ = 0;
  std::string complaint_;
};

}  // namespace tidepool::service
