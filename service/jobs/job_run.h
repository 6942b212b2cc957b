#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "core/os/process.h"

namespace tidepool::service {

struct JobResult {
  enum class End { exited, timed_out, too_much_output, stopped };

  End end = End::exited;
  os::ProcessExit exit;  // If it exited.
  std::string output;
  std::string error_tail;  // The end of its standard error.
};

// Runs a job once, at the calling worker's priority and on its CPU account. The whole process tree
// has been killed when this returns. Throws std::runtime_error if the program cannot be started.
JobResult run_job(const config::JobSettings& job, std::string_view input,
                  const std::stop_token& stop);

}  // namespace tidepool::service
