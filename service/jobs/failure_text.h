#pragma once

#include <string>
#include <string_view>

#include "service/jobs/run.h"

namespace tidepool::service {

struct Failure {
  std::string cause;   // Safe to log.
  std::string detail;  // From standard error, which may quote the input.

  std::string in_full() const { return detail.empty() ? cause : cause + ": " + detail; }
};

// Why a run did not succeed, on one line.
Failure describe_failure(const config::JobSettings& job, const RunResult& result);

// The message of the last Python or PowerShell error, whole, and then the end of what else there
// is.
std::string explain_errors(std::string_view standard_error);

}  // namespace tidepool::service
