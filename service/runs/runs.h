#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/time.h"
#include "service/jobs/job_stats.h"
#include "service/runs/requests.h"
#include "service/runs/run_setup.h"
#include "service/runs/store_stats.h"

namespace tidepool::service {

// Every run of a job, attached or stored, whatever the protocol: the registry, with real threads,
// pools, clocks and disk. Any thread may ask, and no call blocks unless it says so.
class Runs {
 public:
  // `advice` ends the error for a store that this account may not write, and says what to do.
  explicit Runs(std::string advice);
  ~Runs();

  std::shared_ptr<Upload> begin_upload(const std::string& job);

  // An attached run. The answer is an error only if it never started.
  void call(RunOrder order, std::shared_ptr<Attachment> caller, Then<RunView> then);

  // A detached run. Answers once it is on disk.
  void start(RunOrder order, Then<RunStatus> then);

  // Counts a call that was refused before it came here.
  void count_refusal(const std::string& job, net::ErrorCode code);

  void status(RunQuery query, Then<RunStatus> then);
  void view(RunQuery query, Then<RunView> then);

  // Waits for output past `offset`, or the end. A retry starts the output afresh, which shows in
  // the size of `status.earlier`.
  void follow(RunQuery query, std::uint64_t offset, Then<RunView> then);

  // Waits for the end.
  void result(RunQuery query, Then<RunView> then);

  // A run that has ended stays as it is.
  void cancel(RunQuery query, Then<RunStatus> then);

  // Newest first. This callback is on a thread that does nothing else, and may take its time.
  void list(RunFilter filter, net::Principal asker, std::stop_token abandoned,
            Then<std::vector<RunStatus>> then);

  void open_file(RunQuery query, std::string name, Then<std::shared_ptr<const Spool>> then);
  void read(std::shared_ptr<const Spool> spool, std::uint64_t offset, std::size_t most,
            Then<std::string> then);

  StoreStats stats() const;
  std::vector<ScheduleStats> schedules(const std::string& job) const;

  // Adds what the runs know of each job.
  void describe(std::vector<JobStats>& jobs) const;

  // The rest is for the thread that controls the server.

  // Before the listeners take these settings, so that a request for a new job finds it. Nothing
  // else changes until they are adopted.
  void expect(const RunSetup& setup);
  void adopt(RunSetup setup);

  // No schedule fires during a pause.
  void set_paused(bool paused);

  // Stored runs that have not started stay queued, for the next start of the server.
  void stop_starting();

  // Blocks until no run is in a pool and all is saved. False if the deadline came first.
  bool wait_until_idle(core::Instant deadline);

  // The longest grace_ms among the runs whose programs are alive.
  core::Duration longest_grace() const;
  void kill_programs();

  // Ends the runs that are running, blocks until they have, and lets go of jobs and pools.
  void close();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tidepool::service
