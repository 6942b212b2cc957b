#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "net/principal.h"
#include "service/jobs/invocation.h"

// What goes into one run of a job, and what comes out.
namespace tidepool::service {

struct JobInput {
  std::string_view bytes;      // The input, if it is small.
  std::filesystem::path file;  // Otherwise the file that holds it.
  std::uint64_t size = 0;
};

struct Failure {
  std::string cause;   // Safe to log, and for anyone to see.
  std::string detail;  // From what the script wrote, which may quote the input.
  const char* joint = ": ";

  std::string in_full() const { return detail.empty() ? cause : cause + joint + detail; }
};

// The cause of a run that its caller, its pool or the server's stop has ended.
inline constexpr const char* kStopped = "the job was stopped";

struct JobResult {
  enum class End {
    exited,
    over_limit,  // timeout_ms, max_output_bytes or max_memory_bytes.
    stopped,     // By JobCall::stop or JobCall::kill.
    bad_params,  // The params no longer fit the job.

    // After these, the script never began.
    shortage,      // Of descriptors, memory or processes, which will pass.
    start_failed,  // The interpreter or a preload failed, which may pass.
    cannot_start,  // The program, script or folder is missing, or the job is refused.
  };

  End end = End::exited;
  std::optional<std::int64_t> exit_code;  // None if a signal ended it.
  Failure failure;                        // Empty after exit code 0. Secrets are masked.
  bool output_is_json = false;            // A function returned something other than text or bytes.

  bool succeeded() const { return end == End::exited && exit_code == 0; }
};

// Hears what a run writes, on the run's worker. Output leaves a job in no other way.
class RunWatcher {
 public:
  // May wait for a disk. A run never gives it more than max_output_bytes in all.
  virtual void wrote_output(std::string_view bytes) = 0;

  // Secrets are masked.
  virtual void wrote_errors(std::string_view bytes) = 0;

  // Called if the program outlives a limit, so that the caller need not wait out grace_ms. Job::run
  // returns the same result once the process tree is gone.
  virtual void cut_short(const JobResult& result) = 0;

 protected:
  ~RunWatcher() = default;
};

// One request to run a job.
struct JobCall {
  RunArguments arguments;
  JobInput input;
  std::string_view run;  // Its id.
  std::string_view peer;
  const net::Principal* caller = nullptr;  // A process that is reused serves only one.
  std::string_view event;                  // A webhook's.
  std::size_t attempt = 0;                 // From 1, for a detached run.
  std::stop_token stop;                    // Asks as Ctrl+C would, and kills after grace_ms.
  std::stop_token kill;                    // Kills at once, in the thread that asks.
  RunWatcher* watcher = nullptr;
};

// A row is a batch of calls that go to one function's process in a single write. This hears how
// they go, on their worker.
class CallRow {
 public:
  // The first `count` are about to be sent, and no others will be. Until now none has begun.
  virtual void sending(std::size_t count) = 0;

  // The next in order has ended.
  virtual void ended(JobResult result) = 0;

  // The last of the first `count` is under way. Those behind it have not begun, and never will.
  virtual void keep_only(std::size_t count) = 0;

 protected:
  ~CallRow() = default;
};

}  // namespace tidepool::service
