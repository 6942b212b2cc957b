#pragma once

#include <optional>
#include <string>

#include "core/os/process.h"
#include "service/jobs/job_record.h"

namespace tidepool::service {

// A job's process tree, with what it has written that nobody has taken yet. One thread at a time
// owns it. The destructor kills the tree.
class JobProcess {
 public:
  // Throws std::system_error. The record must outlive this.
  JobProcess(const os::ProcessOptions& options, JobRecord& record);

  // Moves input and output once, waiting until the deadline or the next measurement at most.
  void exchange(core::Instant deadline,
                os::Process::Channel channel = os::Process::Channel::heeded);

  // Takes in all that has been written so far.
  void drain() { tree_.drain(output_); }

  // When a measurement is due, passes the tree's processor time to the calling worker's pool and
  // checks its memory.
  bool is_found_over_memory(core::Instant now);

  // The next line on the channel. One that is too long for any message counts as ended.
  std::optional<std::string> take_line();

  const std::optional<os::ProcessExit>& exit() const { return exit_; }
  os::ProcessOutput& output() { return output_; }
  os::Process& tree() { return tree_; }

 private:
  os::Process tree_;
  JobRecord::Process counted_;
  os::ProcessOutput output_;
  std::optional<os::ProcessExit> exit_;
  double cpu_reported_ = 0;
  core::Duration measure_interval_;
  core::Instant measure_due_;
};

}  // namespace tidepool::service
