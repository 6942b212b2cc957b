#pragma once

#include <atomic>
#include <cstdint>
#include <fstream>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "config/job_settings.h"
#include "service/jobs/job_call.h"
#include "service/jobs/job_process.h"
#include "service/jobs/output_relay.h"

namespace tidepool::service {

// A call whose params have been checked. A process that is out of date may hand it back, so it can
// be offered to several.
struct Launch {
  const config::JobSettings& job;
  const JobCall& call;
  Invocation invocation;
  core::Instant deadline;
};

// Reads a run's input in pieces.
class InputReader {
 public:
  // Throws std::system_error if the input's file cannot be opened.
  explicit InputReader(const JobInput& input);

  std::uint64_t size_left() const { return left_; }
  void append_piece(std::string& text);

 private:
  std::string_view bytes_;
  std::unique_ptr<std::ifstream> file_;
  std::uint64_t left_;
};

// Drives a process through one run: feeds it, relays what it writes, and holds it to the job's
// limits and the call's tokens. For the run's worker.
class RunDriver {
 public:
  // Sends `head` and then the input. A process without a channel then has its input closed.
  RunDriver(const Launch& launch, JobProcess& process, std::string head, InputReader input,
            bool has_channel);

  // For a run that has been sent already, as one of a row. The process may be working on any run of
  // the row, so it is neither signalled nor held to this run's limits until take_charge(), which
  // must come before step().
  RunDriver(const Launch& launch, JobProcess& process);
  void take_charge();

  // Waits for the process to do something, for a fraction of a second at most.
  void step();

  // Whether the process has exited, or has been killed.
  bool is_over() const { return is_killed_ || process_.exit(); }

  // Whether the process has been asked to stop.
  bool is_cut_short() const { return cut_ && on_stop_; }

  bool has_input_left() const { return input_.size_left() > 0; }
  OutputRelay& relay() { return relay_; }

  // How the run went, now that it is over or the process has said that it ended with `exit`.
  JobResult finish(const std::optional<os::ProcessExit>& exit);

 private:
  // These two run in the thread that asks, since a stopping server may exit before a worker wakes.
  struct OnStop {
    RunDriver& driver;
    void operator()() const;
  };
  struct OnKill {
    RunDriver& driver;
    void operator()() const { driver.process_.tree().kill(); }
  };

  void feed();
  void relay_output();
  void enforce(core::Instant now, bool is_over_memory, bool is_running);
  void cut_at_limit(Failure failure, core::Instant now);

  const config::JobSettings& job_;
  const JobCall& call_;
  JobProcess& process_;
  std::string head_;
  InputReader input_{JobInput()};
  bool has_channel_ = true;
  OutputRelay relay_;
  core::Instant deadline_;        // The time limit, and after a cut the end of grace_ms.
  std::optional<JobResult> cut_;  // The result, once a stop or a limit has cut the run short.
  core::Instant tell_at_ = core::Instant::max();  // When the watcher is to hear of that cut.
  bool is_killed_ = false;
  std::atomic<core::Instant> interrupted_at_{core::Instant::max()};
  std::optional<std::stop_callback<OnStop>> on_stop_;  // Set by take_charge().
  std::stop_callback<OnKill> on_kill_;
};

inline bool is_told_to_stop(const JobCall& call) {
  return call.stop.stop_requested() || call.kill.stop_requested();
}

inline JobResult stopped_run() { return {JobResult::End::stopped, {}, {kStopped}}; }

// Starts the job's command as it is, with no runner. Throws if the program never began.
JobResult run_cold(const Launch& launch, bool low_priority, JobRecord& record);

// The result of a run that has begun, and that the server could not see through.
JobResult broken_run(const std::exception& error);

}  // namespace tidepool::service
