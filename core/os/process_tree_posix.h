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

  // Of the members, and of the processes that they have collected.
  double cpu_seconds();

 private:
  void list_all_processes();

  pid_t leader_;
  Descriptor newest_file_;
  pid_t newest_, newest_before_;  // The system's newest id, at the last two calls of members().
  std::vector<pid_t> members_;
};

}  // namespace tidepool::os
