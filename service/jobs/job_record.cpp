#include "service/jobs/job_record.h"

#include <algorithm>

#include "core/log.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kFailuresKept = 5;
constexpr std::size_t kTimesKept = 30;

template <typename Item>
void keep_latest(std::vector<Item>& items, Item item, std::size_t most) {
  if (items.size() == most) items.erase(items.begin());
  items.push_back(std::move(item));
}

}  // namespace

JobRecord::Process::Process(JobRecord& record) : record_(record) {
  const os::Lock lock(record_.mutex_);
  ++record_.stats_.processes;
  ++record_.stats_.processes_started;
}

JobRecord::Process::~Process() {
  const os::Lock lock(record_.mutex_);
  --record_.stats_.processes;
}

JobStats JobRecord::stats() const {
  const os::Lock lock(mutex_);
  return stats_;
}

void JobRecord::refused() {
  const os::Lock lock(mutex_);
  ++stats_.outcomes[static_cast<std::size_t>(JobOutcome::bad_request)];
}

void JobRecord::ended(const EndedRun& run, core::Instant now) {
  const RunSketch& sketch = run.run;
  const core::Duration took = now - sketch.began;
  const bool succeeded = run.outcome == JobOutcome::ok;
  {
    const os::Lock lock(mutex_);
    remember(run, took);
    if (now >= period_.ends) close_period(now);
    if (succeeded && ++period_.successes > period_.lines) {
      period_.unlogged_time += took;
      period_.longest = std::max(period_.longest, took);
      return;
    }
  }
  // A run that the server started has no peer, and its caller is not a key.
  const bool has_peer = !sketch.peer.empty();
  std::string label = fmt::format("run {}", run.id);
  if (has_peer && !sketch.key.empty()) label += fmt::format(", key {}", sketch.key);
  if (sketch.attempt > 1) label += fmt::format(", attempt {}", sketch.attempt);
  log::at(succeeded ? log::Level::info : log::Level::warn, "job {} for {} took {} ms: {}{}{} ({})",
          name_, has_peer ? sketch.peer : sketch.key,
          std::chrono::round<std::chrono::milliseconds>(took).count(),
          kJobOutcomeNames[static_cast<std::size_t>(run.outcome)], run.why.empty() ? "" : ", ",
          run.why, label);
}

void JobRecord::remember(const EndedRun& run, core::Duration took) {
  const bool succeeded = run.outcome == JobOutcome::ok;
  ++stats_.outcomes[static_cast<std::size_t>(run.outcome)];
  if (run.outcome != JobOutcome::bad_request) {
    stats_.run.add(took);
    keep_latest(stats_.latest_times, {run.run.number, took, succeeded}, kTimesKept);
  }
  if (succeeded) stats_.longest_success = std::max(stats_.longest_success, took);
  if (run.is_fault) {
    ++stats_.failures;
    ++stats_.failures_in_a_row;
    keep_latest(stats_.latest_failures, {run.run, took, std::string(run.why), run.outcome},
                kFailuresKept);
  } else if (run.outcome != JobOutcome::interrupted) {
    stats_.failures_in_a_row = 0;
  }
}

void JobRecord::set_problem(const std::string& problem) {
  const os::Lock lock(mutex_);
  stats_.problem = problem;
}

bool JobRecord::has_problem() const {
  const os::Lock lock(mutex_);
  return !stats_.problem.empty();
}

void JobRecord::set_start_error(const std::string& error) {
  const os::Lock lock(mutex_);
  stats_.start_error = error;
}

void JobRecord::summarise(core::Instant now) {
  const os::Lock lock(mutex_);
  if (now >= period_.ends) close_period(now);
}

// A busy period is followed by one with no single lines.
void JobRecord::close_period(core::Instant now) {
  if (period_.successes > period_.lines) {
    const std::uint64_t unlogged = period_.successes - period_.lines;
    log::info("job {} had {} more runs that were ok: mean {:.2f} ms, longest {:.2f} ms", name_,
              unlogged,
              core::to_seconds(period_.unlogged_time) * 1e3 / static_cast<double>(unlogged),
              core::to_seconds(period_.longest) * 1e3);
  }
  const bool is_busy = period_.successes > kMostLines && now < period_.ends + kPeriod;
  period_ = {.ends = now + kPeriod, .lines = is_busy ? 0 : kMostLines};
}

}  // namespace tidepool::service
