#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "config/job_settings.h"
#include "core/os/process.h"
#include "service/jobs/job_call.h"

namespace tidepool::service {

// One run of a job, as it is asked for.
struct Run {
  Invocation invocation;
  std::string_view input;
  std::stop_token stop;
  core::Instant deadline;
  RunWatcher* watcher = nullptr;
};

struct RunResult {
  enum class End { exited, timed_out, too_much_output, too_much_memory, stopped };

  End end = End::exited;
  os::ProcessExit exit;  // If it exited.
  std::string output;
  std::string error_tail;  // The end of its standard error.
};

// A way to run a job: cold or warm.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // On a worker, whose pool is charged for the CPU. Nothing that the run started is alive when this
  // returns. Throws std::runtime_error if the program cannot be started.
  virtual RunResult run(const Run& run) = 0;
};

}  // namespace tidepool::service
