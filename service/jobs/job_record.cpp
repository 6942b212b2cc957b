#include "service/jobs/job_record.h"

#include <algorithm>

#include "core/log.h"

namespace tidepool::service {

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

void JobRecord::began() {
  const os::Lock lock(mutex_);
  ++stats_.running;
}

void JobRecord::ended(JobOutcome outcome, std::string_view why, const Label& label,
                      core::Instant began, core::Instant now) {
  const core::Duration took = now - began;
  const bool succeeded = outcome == JobOutcome::ok;
  {
    const os::Lock lock(mutex_);
    --stats_.running;
    ++stats_.outcomes[static_cast<std::size_t>(outcome)];
    stats_.run.add(took);
    if (now >= period_.ends) close_period(now);
    if (succeeded && ++period_.successes > period_.lines) {
      period_.unlogged_time += took;
      period_.longest = std::max(period_.longest, took);
      return;
    }
  }
  std::string run = fmt::format("run {}", label.run);
  if (!label.key.empty()) run += fmt::format(", key {}", label.key);
  if (label.attempt > 1) run += fmt::format(", attempt {}", label.attempt);
  log::at(succeeded ? log::Level::info : log::Level::warn, "job {} for {} took {} ms: {}{}{} ({})",
          name_, label.peer, std::chrono::round<std::chrono::milliseconds>(took).count(),
          kJobOutcomeNames[static_cast<std::size_t>(outcome)], why.empty() ? "" : ", ", why, run);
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
