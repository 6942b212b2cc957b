#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <vector>

#include "core/os/process_descriptor_posix.h"

namespace tidepool::os {

// The processes of one session, whose leader has not been collected.
class ProcessTree {
 public:
  explicit ProcessTree(pid_t leader);

  const std::vector<pid_t>& members();

  // Whether a process that began after the last call of either is a member, or has one of these
  // pipes open for writing.
  void note_newest();
  bool has_newcomer(std::span<const ino_t> pipes);

  void kill_all();
  bool holds_more_than(std::size_t bytes);

  // Of the members, and of the processes that they have collected.
  double cpu_seconds();

 private:
  pid_t read_newest() const;

  pid_t leader_;
  Descriptor newest_file_;
  pid_t newest_, newest_before_;  // The system's newest id, at the last two calls of members().
  pid_t noted_;                   // The same, at the last note_newest() or has_newcomer().
  std::vector<pid_t> members_;
};

}  // namespace tidepool::os
