#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/os/mutex.h"
#include "service/jobs/job.h"
#include "service/runs/run_status.h"
#include "tidepool/handler.h"

namespace tidepool::service {

inline constexpr const char* kCancelled = "it was cancelled";

// What RUN replies to a run that ended so.
Reply reply_to(const std::string& id, const Attempt& attempt, std::string output);

// What a request gives a job as its input. A line gains its line feed, in `space`.
std::string_view input_of(const Request& request, std::string& space);

// What is wrong with these params, if anything.
std::optional<std::string> problem_with(const std::shared_ptr<Job>& job, std::string_view query);

// A run while it is in memory: an attached one, or one attempt at a stored one. Any thread.
class LiveRun final : private RunWatcher {
 public:
  static constexpr std::size_t kErrorTailBytes = 64 << 10;

  enum class Watch { nothing, end, output };

  // Told the run's id, on any thread, when what was watched for has happened.
  using Listener = std::function<void(const std::string& id)>;

  struct Finish {
    Attempt attempt;
    std::string output;
  };

  LiveRun(RunStatus status, const Listener& listener)
      : id_(status.id), listener_(listener), status_(std::move(status)) {}

  const std::string& id() const { return id_; }
  RunStatus status() const;
  bool has_ended() const;
  std::size_t bytes() const;
  std::string output(std::uint64_t offset, std::uint64_t most) const;
  std::string error_tail() const;

  // For one notice. Whoever looks after calling this misses nothing.
  void watch(Watch what);

  // On a worker. Runs the job, unless the run has ended, and says how it went without ending it.
  Finish execute(Job& job, std::string_view params, std::string_view input, std::string_view event,
                 const std::stop_token& stop);

  // Only the first end counts, and no output is taken after it. Returns the one that counts.
  Attempt end(Attempt attempt);
  void end(RunState state, std::string_view why);

  // Kills its processes, which may take a moment.
  void stop() { stop_.request_stop(); }

 private:
  void wrote_output(std::string_view bytes) override { wrote(bytes, {}); }
  void wrote_errors(std::string_view bytes) override { wrote({}, bytes); }
  void cut_short(const JobResult& /*result*/) override {}
  void wrote(std::string_view output, std::string_view errors);

  const std::string id_;
  const Listener& listener_;
  std::stop_source stop_;

  mutable os::Mutex mutex_;
  RunStatus status_ TIDEPOOL_GUARDED_BY(mutex_);  // Only its latest attempt ever changes.
  std::string output_ TIDEPOOL_GUARDED_BY(mutex_);
  std::string errors_ TIDEPOOL_GUARDED_BY(mutex_);
  Watch watch_ TIDEPOOL_GUARDED_BY(mutex_) = Watch::nothing;
};

}  // namespace tidepool::service
