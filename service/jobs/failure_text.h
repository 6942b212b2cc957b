#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "core/os/process.h"
#include "service/jobs/job_call.h"

namespace tidepool::service {

// Says that a run's script never began. what() is the failure in full.
struct StartFailure : std::runtime_error {
  StartFailure(JobResult::End kind, Failure why)
      : std::runtime_error(why.in_full()), end(kind), failure(std::move(why)) {}

  JobResult::End end;
  Failure failure;
};

// Classifies what a start has thrown as a shortage, a failure that may pass, or one that will not.
StartFailure as_start_failure(const std::exception& error);

// "exit code 3", or "killed by signal 9".
std::string describe_exit(const os::ProcessExit& exit);

// On one line: the message of the last Python or PowerShell error, whole, and then the end of what
// else there is. The script's own frame is kept however deep the traceback goes.
std::string explain_errors(std::string_view standard_error);

}  // namespace tidepool::service
