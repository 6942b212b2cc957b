#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "service/jobs/job_call.h"
#include "service/jobs/secret_mask.h"
#include "service/runs/locked_registry.h"

namespace tidepool::service {

// The arguments of a run whose files are in that folder.
RunArguments arguments_of(const RunRecord& record, std::string_view params, RunFolder* folder);

// One attempt at a run, on its worker: it runs the job, spools what that writes, and tells the
// registry and the job's record how it went.
class Execution final : private RunWatcher {
 public:
  struct Tally {
    core::Outcome outcome = core::Outcome::interrupted;
    bool is_excused = true;  // A failure is not the fault of the pool's size.
  };

  Execution(LockedRegistry& registry, const Placement& placement, LaunchOrder order,
            std::stop_source stop)
      : registry_(registry),
        placement_(placement),
        job_(*placement.settings),
        order_(std::move(order)),
        stop_(std::move(stop)) {}

  Tally run(std::stop_token kill);

  // run() in two halves, for a caller that runs the job itself. prepare() gives null if the job
  // must not be called.
  const JobCall* prepare(std::stop_token kill);
  Tally conclude(JobResult result);

  const LaunchOrder& order() const { return order_; }

 private:
  void wrote_output(std::string_view bytes) override;
  void wrote_errors(std::string_view bytes) override;
  void cut_short(const JobResult& result) override;

  std::optional<JobResult> set_up();
  bool will_try_again(const JobResult& result);
  RunEnd end_for(const JobResult& result) const;
  void collect_results(JobResult& result);
  void report(const JobResult& result);
  void count(const JobResult& result, const RunEnd& end);
  const std::string& id() const { return order_.record.status.id; }

  LockedRegistry& registry_;
  const Placement& placement_;
  const config::JobSettings& job_;
  const LaunchOrder order_;
  std::stop_source stop_;
  const core::Instant began_ = core::Clock::now();

  std::string input_;
  JobCall call_;
  std::optional<JobResult> refusal_;  // Why the job is not to be called.
  std::optional<SecretMask> output_mask_;
  std::vector<ResultFile> files_;
  std::shared_ptr<const Spool> reply_;
  std::optional<Tally> tally_;  // Once it has been reported.
};

}  // namespace tidepool::service
