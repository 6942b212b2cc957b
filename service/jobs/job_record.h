#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/os/mutex.h"
#include "core/time.h"
#include "service/jobs/job_stats.h"

namespace tidepool::service {

// Counts and logs what one job does, across reloads. Any thread.
class JobRecord {
 public:
  // Successes beyond this many in one period share one line in the log.
  static constexpr std::uint64_t kMostLines = 50;
  static constexpr std::chrono::seconds kPeriod{5};

  // Counts a process for as long as it lives.
  class Process {
   public:
    explicit Process(JobRecord& record);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

   private:
    JobRecord& record_;
  };

  struct EndedRun {
    std::string_view id;
    RunSketch run;
    JobOutcome outcome = JobOutcome::ok;
    std::string_view why;  // For the log and the status page, so never the run's input or output.

    // False if it was stopped, or its exit code is the script's own answer.
    bool is_fault = false;
  };

  explicit JobRecord(const std::string& name) : name_(name), stats_{.name = name} {}
  ~JobRecord() { summarise(core::Clock::now() + kPeriod); }

  const std::string& name() const { return name_; }
  JobStats stats() const;

  void refused();
  void ended(const EndedRun& run, core::Instant now);
  void set_problem(const std::string& problem);
  bool has_problem() const;
  void set_start_error(const std::string& error);

  // Logs the successes that had no line of their own, if their period is over.
  void summarise(core::Instant now);

 private:
  struct Period {
    core::Instant ends;
    std::uint64_t lines = 0;  // How many successes get one each.
    std::uint64_t successes = 0;
    core::Duration unlogged_time{}, longest{};
  };

  void remember(const EndedRun& run, core::Duration took) TIDEPOOL_REQUIRES(mutex_);
  void close_period(core::Instant now) TIDEPOOL_REQUIRES(mutex_);

  const std::string name_;
  mutable os::Mutex mutex_;
  JobStats stats_ TIDEPOOL_GUARDED_BY(mutex_);
  Period period_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
