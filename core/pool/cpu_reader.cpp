#include "core/pool/cpu_reader.h"

#include <algorithm>

#include "core/os/cpu.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestGap = 50ms;
constexpr Duration kChildLag = 30ms;

}  // namespace

double CpuReader::read(std::span<Worker* const> workers, Instant now) {
  const auto steps = static_cast<int>(1 + workers.size() / 32);
  lag_ = std::min(os::cpu_time_step() * steps, kLongestGap);
  next_reading_ = now + lag_;

  double used = 0;
  for (Worker* worker : workers) {
    const double total = std::max(worker->thread->cpu_seconds(), worker->cpu_seconds_read);
    const double children = worker->child_cpu_seconds.exchange(0);
    used += total - std::exchange(worker->cpu_seconds_read, total) + children;
    child_seconds_ += children;
    if (worker->has_run_child) lag_ = std::max(lag_, kChildLag);
  }
  return used;
}

}  // namespace tidepool::core
