#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/log.h"
#include "core/os/mutex.h"
#include "service/jobs/job_record.h"
#include "service/jobs/warm_process.h"

namespace tidepool::service {

// The warm processes of one job. A worker borrows an idle one, or else starts another, so there
// are as many as the pool's tuner and max_concurrent let run at once.
class WarmSet final : public Launcher {
 public:
  static constexpr std::chrono::seconds kLongestIdle{30};
  static constexpr std::chrono::milliseconds kFirstRetry{250}, kLongestRetry{10'000};

  // The settings and the record must outlive this. `wake` asks for an early call of tend().
  WarmSet(const config::JobSettings& job, bool low_priority, JobRecord& record,
          std::function<void()> wake);
  ~WarmSet() override;

  RunResult run(const Run& run) override;

  // Keeps warm_min processes, and ends the dead and the long idle. Says when to call it again.
  core::Instant tend(core::Instant now);

  // From now on it keeps a process only while requests still come for it.
  void retire() { retired_ = true; }
  bool is_empty() const { return size_ == 0; }

  // For a stop: asks every idle process to exit, and then gives them until the deadline.
  void dismiss_all();
  void see_off(core::Instant deadline);

 private:
  struct Member;
  class Loan;
  using Members = std::vector<std::unique_ptr<Member>>;

  std::unique_ptr<Member> borrow();
  void give_back(std::unique_ptr<Member> member);
  std::optional<RunResult> start(std::unique_ptr<Member>& member, const Run& run);
  void complain_of(const WarmProcess& process);

  void check(WarmProcess& process, core::Instant now) TIDEPOOL_REQUIRES(mutex_);
  void note_failed_start(const Failure& error, core::Instant now) TIDEPOOL_REQUIRES(mutex_);
  void note_good_start() TIDEPOOL_REQUIRES(mutex_);
  void let_go(std::unique_ptr<Member> member, core::Instant now) TIDEPOOL_REQUIRES(mutex_);

  const config::JobSettings& job_;
  const bool low_priority_;
  JobRecord& record_;
  const std::function<void()> wake_;
  log::Throttle complaints_, failures_;
  std::atomic<bool> retired_{false};
  std::atomic<std::size_t> size_{0};  // Every process that is alive.

  os::Mutex mutex_;
  std::size_t borrowed_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  Members idle_ TIDEPOOL_GUARDED_BY(mutex_);     // The most recently used is last.
  Members leaving_ TIDEPOOL_GUARDED_BY(mutex_);  // Asked to exit.
  Failure start_error_ TIDEPOOL_GUARDED_BY(mutex_);
  core::Instant next_start_ TIDEPOOL_GUARDED_BY(mutex_);
  core::Duration retry_after_ TIDEPOOL_GUARDED_BY(mutex_) = kFirstRetry;
};

}  // namespace tidepool::service
