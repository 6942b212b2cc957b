#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/job_settings.h"
#include "service/jobs/invocation.h"
#include "service/jobs/job_call.h"
#include "service/jobs/job_record.h"

namespace tidepool::service {

class ProcessSet;
struct Launch;

// One job with one version of its settings. Any thread.
class Job {
 public:
  // `wake` asks for an early call of ProcessSet::tend().
  Job(config::JobSettings settings, bool low_priority, std::shared_ptr<JobRecord> record,
      std::function<void()> wake);
  ~Job();

  bool has(const config::JobSettings& settings, bool low_priority) const {
    return settings == settings_ && low_priority == low_priority_;
  }
  const std::string& name() const { return record_->name(); }
  const config::JobSettings& settings() const { return settings_; }
  const std::shared_ptr<JobRecord>& record() const { return record_; }
  std::string help() const { return help_for(record_->name(), settings_); }

  // Throws BadParams. It does not block, so it can come before the queue.
  Invocation check(const RunArguments& arguments) const { return command_.fill(arguments); }

  // On a worker, whose pool is charged for the CPU.
  JobResult run(const JobCall& call);

  // How many calls are worth sending to a process together. Above 1 only for a tiny function.
  std::size_t row_size() const;

  // On a worker. Runs as many of one caller's calls as can go together to a process that is ready,
  // which may be none. Unless it throws, those that have not ended when it returns have not begun.
  void run_row(std::span<const JobCall* const> calls, CallRow& row);

  // Checks that its program, script and folder are there: once, and then every few seconds while
  // it has a problem. For one thread.
  void check_disk(core::Instant now);

  // Null for a job that needs no runner.
  ProcessSet* processes() const { return processes_.get(); }

 private:
  Launch launch_for(const JobCall& call) const;
  Failure note_problem();

  const config::JobSettings settings_;
  const bool low_priority_;
  const std::shared_ptr<JobRecord> record_;
  const CommandTemplate command_;
  std::unique_ptr<ProcessSet> processes_;
  std::optional<core::Instant> checked_;
};

}  // namespace tidepool::service
