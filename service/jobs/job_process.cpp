#include "service/jobs/job_process.h"

#include <algorithm>
#include <utility>

#include "core/pool/this_worker.h"

namespace tidepool::service {
namespace {

// A measurement costs several system calls, so a tree that only waits gets fewer and fewer.
constexpr std::chrono::milliseconds kShortestInterval{15}, kLongestInterval{240};

constexpr std::size_t kLongestLine = 4096;

}  // namespace

JobProcess::JobProcess(const os::ProcessOptions& options, JobRecord& record)
    : tree_(options),
      counted_(record),
      measure_interval_(kShortestInterval),
      measure_due_(core::Clock::now() + kShortestInterval) {}

void JobProcess::exchange(core::Instant deadline, os::Process::Channel channel) {
  if (!exit_) exit_ = tree_.exchange(std::min(deadline, measure_due_), output_, channel);
}

bool JobProcess::is_found_over_memory(core::Instant now) {
  if (!exit_ && now < measure_due_) return false;
  const double total = std::max(tree_.cpu_seconds(), cpu_reported_);
  const double used = total - std::exchange(cpu_reported_, total);
  core::this_worker::add_child_cpu(used);
  measure_interval_ = used > 0 ? kShortestInterval
                               : std::min<core::Duration>(2 * measure_interval_, kLongestInterval);
  measure_due_ = now + measure_interval_;
  return tree_.exceeds_memory();
}

std::optional<std::string> JobProcess::take_line() {
  std::string& channel = output_.channel;
  const std::size_t end = std::min(channel.find('\n'), kLongestLine);
  if (end >= channel.size()) return std::nullopt;
  std::string line = channel.substr(0, end);
  channel.erase(0, end + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace tidepool::service
