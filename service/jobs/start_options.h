#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/job_settings.h"
#include "core/os/process.h"
#include "service/jobs/invocation.h"

// The command line and the environment that a job's processes start with. All of these throw
// StartFailure if there is no such program.
namespace tidepool::service {

os::ProcessOptions cold_options(const config::JobSettings& job, const Invocation& invocation,
                                bool low_priority);

// Whether each of a job's runner processes makes a single run.
inline bool is_used_once(const config::JobSettings& job) { return !job.warm || job.max_runs == 1; }

// How to start a job's runner. Keep it until the process is ready.
class RunnerStart {
 public:
  // `is_awaited` says that a call is already waiting for this process.
  RunnerStart(const config::JobSettings& job, bool low_priority, bool is_awaited);

  const os::ProcessOptions& options() const { return options_; }

  // What the interpreter reads from the channel and runs. Empty for a custom runner.
  std::string_view source() const { return source_; }

 private:
  class ScratchFolder {
   public:
    ScratchFolder() = default;
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    std::filesystem::path save(const char* name, const std::string& text);

   private:
    std::filesystem::path path_;  // Empty until there is a file to hold.
  };

  void add_python_loader(const config::JobSettings& job, const std::string& script,
                         std::vector<std::string>& command);

  ScratchFolder scratch_;
  os::ProcessOptions options_;
  std::string_view source_;
};

}  // namespace tidepool::service
