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
#include "tidepool/handler.h"

namespace tidepool::service {

class WarmSet;

// Who wants what of a job.
struct JobCall {
  std::string_view params;  // Escaped, as a URL's query is.
  std::string_view input;
  std::string_view run;  // Its id.
  std::string_view peer;
  std::string_view caller;  // The name of a key.
  std::string_view event;   // A webhook's.
  std::size_t attempt = 0;  // From 1, for a detached run.
  std::stop_token stop;
  OutputWatcher* watcher = nullptr;
};

struct Verdict {
  JobOutcome outcome = JobOutcome::ok;
  Failure failure;
  std::string output;
  std::optional<std::int64_t> exit_code;
};

// What a request gives a job as its input. A line gains its line feed, in `space`.
std::string_view input_of(const Request& request, std::string& space);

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

  // What is wrong with these params. It does not block, so it can come before the queue.
  std::optional<std::string> problem_with(std::string_view query) const;

  // On a worker.
  Verdict run(const JobCall& call);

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
