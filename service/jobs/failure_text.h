#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "service/jobs/run.h"

namespace tidepool::service {

// A process that could not be started. what() is the failure in full.
struct StartFailure : std::runtime_error {
  explicit StartFailure(Failure why) : std::runtime_error(why.in_full()), failure(std::move(why)) {}

  Failure failure;
};

// What a start has thrown, with anything that the process wrote kept out of the cause.
inline Failure failure_of(const std::exception& error) {
  const auto* const start = dynamic_cast<const StartFailure*>(&error);
  return start ? start->failure : Failure{error.what()};
}

// Why a run did not succeed, on one line.
Failure describe_failure(const config::JobSettings& job, const RunResult& result);

// The message of the last Python or PowerShell error, whole, and then the end of what else there
// is.
std::string explain_errors(std::string_view standard_error);

}  // namespace tidepool::service
