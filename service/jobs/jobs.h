#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/os/event.h"
#include "core/os/mutex.h"
#include "core/os/thread.h"
#include "service/jobs/job.h"

namespace tidepool::service {

// The server's jobs across reloads, and the thread that tends them. One thread controls it. It must
// outlive every run.
class Jobs {
 public:
  using ByName = std::map<std::string, std::shared_ptr<Job>>;

  // Ends every process.
  ~Jobs();

  // The jobs for these settings. One that has not changed is the same, with the same processes.
  // Nothing is started or retired until they are adopted.
  ByName prepare(const config::Settings& settings);
  void adopt(ByName jobs);

  // Any thread.
  std::vector<JobStats> stats() const;

 private:
  void tend_until_stopped();
  core::Instant tend();

  os::Event changed_;
  std::atomic<bool> stopping_{false};

  mutable os::Mutex mutex_;
  ByName current_ TIDEPOOL_GUARDED_BY(mutex_);

  // Replaced or removed jobs, until no request can reach them.
  std::vector<std::shared_ptr<Job>> retired_ TIDEPOOL_GUARDED_BY(mutex_);

  std::optional<os::Thread> tender_;  // From the first job on.
};

}  // namespace tidepool::service
