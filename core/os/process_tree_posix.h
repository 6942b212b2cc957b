#pragma once

#include <sys/types.h>

#include <cstddef>
#include <vector>

#include "core/os/process_descriptor_posix.h"

namespace tidepool::os {

// The processes of one session, whose leader has not been collected.
class ProcessTree {
 public:
  explicit ProcessTree(pid_t leader);

  const std::vector<pid_t>& members();
  void kill_all();
  bool holds_more_than(std::size_t bytes);

 private:
  pid_t leader_;
  Descriptor newest_file_;
  pid_t newest_;  // The system's newest process when members_ was listed.
  std::vector<pid_t> members_;
};

// Processor time of a process, of its living descendants and of those that they have collected.
double tree_cpu_seconds(pid_t root);

}  // namespace tidepool::os
