#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/jobs/job_record.h"
#include "service/jobs/run.h"

namespace tidepool::service {

// How to start `command` for this job. Throws std::runtime_error if there is no such program.
os::ProcessOptions process_options(const config::JobSettings& job,
                                   const std::vector<std::string>& command, bool low_priority);

// A job's process tree, held to the job's limits.
class JobProcess {
 public:
  // The settings must outlive this, and the input its writing.
  JobProcess(const config::JobSettings& job, const os::ProcessOptions& options,
             std::string_view input);

  // Moves input and output until the run is over, or else until the process has said a line on its
  // channel. Lines come before the exit that followed them, however late they are noticed. Every
  // byte of a run's output arrives here, as it is written.
  std::optional<RunResult> attend(const Run& run);

  // Ends a run that the process has said is done, and takes its output.
  RunResult conclude(os::ProcessExit exit, RunWatcher* watcher);

  // Between runs. Sets aside what has been written, without waiting; a result if it has exited.
  std::optional<RunResult> look_in();

  std::optional<std::string> take_line();
  bool has_exited() const { return exit_.has_value(); }
  void forget_output();
  os::Process& tree() { return process_; }

 private:
  // Passes the tree's processor time to the worker's pool, and says whether its memory is in
  // bounds.
  bool measure(core::Instant now);

  // Passes on what has come since the output had these sizes.
  void tell(RunWatcher* watcher, std::size_t out_size, std::size_t err_size) const;

  const config::JobSettings& job_;
  os::Process process_;
  os::ProcessOutput output_;
  std::optional<os::ProcessExit> exit_;
  double cpu_reported_ = 0;
  core::Duration measure_interval_;
  core::Instant measure_due_;
};

// Starts a process for each run.
class ColdLauncher final : public Launcher {
 public:
  ColdLauncher(const config::JobSettings& job, bool low_priority, JobRecord& record);
  RunResult run(const Run& run) override;

 private:
  const config::JobSettings& job_;
  const std::vector<std::string> fixed_words_;
  const bool low_priority_;
  JobRecord& record_;
};

}  // namespace tidepool::service
