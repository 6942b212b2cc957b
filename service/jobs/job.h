#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "config/job_settings.h"
#include "service/jobs/invocation.h"
#include "service/jobs/job_record.h"
#include "tidepool/handler.h"

namespace tidepool::service {

class Launcher;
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
  const std::shared_ptr<JobRecord>& record() const { return record_; }
  std::string help() const { return help_for(record_->name(), settings_); }

  // What is wrong with these params. It does not block, so it can come before the queue.
  std::optional<std::string> problem_with(std::string_view query) const;

  // The handler behind "RUN <name>". The request's argument is the job's input.
  Reply run(const Request& request);

  // Null for a cold job.
  WarmSet* warm() const { return warm_; }

 private:
  const config::JobSettings settings_;
  const bool low_priority_;
  const std::shared_ptr<JobRecord> record_;
  const CommandTemplate command_;
  std::unique_ptr<Launcher> launcher_;
  WarmSet* warm_ = nullptr;  // The launcher, if it is one.
};

}  // namespace tidepool::service
