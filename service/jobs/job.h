#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "config/job_settings.h"
#include "service/jobs/failure_text.h"
#include "service/jobs/invocation.h"
#include "service/jobs/job_record.h"
#include "service/jobs/run.h"

namespace tidepool::service {

class WarmSet;

// One job with one version of its settings. Any thread.
class Job {
 public:
  // `wake` asks for an early call of WarmSet::tend().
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

  // Looks on the disk for what it needs to start, if it never has or something was lacking. For
  // one thread.
  void check_disk(core::Instant now);

  // Null for a cold job.
  WarmSet* warm() const { return warm_; }

 private:
  const config::JobSettings settings_;
  const bool low_priority_;
  const std::shared_ptr<JobRecord> record_;
  const CommandTemplate command_;
  std::unique_ptr<Launcher> launcher_;
  WarmSet* warm_ = nullptr;  // The launcher, if it is one.
  std::optional<core::Instant> checked_;
};

}  // namespace tidepool::service
