#include "service/jobs/job_record.h"

#include <algorithm>

#include "core/log.h"
#include "service/jobs/failure_text.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kUnderWayShown = 10;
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
  JobStats stats = stats_;
  stats.running = under_way_.size();
  for (const auto& [number, run] : under_way_) {
    if (stats.under_way.size() == kUnderWayShown) break;
    stats.under_way.push_back(run);
  }
  return stats;
}

void JobRecord::refused() {
  const os::Lock lock(mutex_);
  ++stats_.outcomes[static_cast<std::size_t>(JobOutcome::bad_request)];
}

std::uint64_t JobRecord::began(const Label& label, core::Instant now) {
  RunSketch run{0,
                now,
                std::chrono::system_clock::now(),
                std::string(label.peer),
                std::string(label.key),
                label.attempt};
  const os::Lock lock(mutex_);
  run.number = ++begun_;
  under_way_.emplace(begun_, std::move(run));
  return begun_;
}

void JobRecord::ended(std::uint64_t number, JobOutcome outcome, std::string_view why,
                      const Label& label, core::Instant now) {
  core::Duration took{};
  const bool succeeded = outcome == JobOutcome::ok;
  {
    const os::Lock lock(mutex_);
    RunSketch run = std::move(under_way_.extract(number).mapped());
    took = now - run.began;
    remember(std::move(run), took, outcome, why);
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

void JobRecord::remember(RunSketch run, core::Duration took, JobOutcome outcome,
                         std::string_view why) {
  ++stats_.outcomes[static_cast<std::size_t>(outcome)];
  stats_.run.add(took);
  keep_latest(stats_.latest_times, {run.number, took, outcome == JobOutcome::ok}, kTimesKept);
  if (outcome == JobOutcome::ok) {
    stats_.failures_in_a_row = 0;
    stats_.longest_success = std::max(stats_.longest_success, took);
  } else if (why != kStopped) {
    ++stats_.failures;
    ++stats_.failures_in_a_row;
    keep_latest(stats_.latest_failures, {std::move(run), took, std::string(why)}, kFailuresKept);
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
