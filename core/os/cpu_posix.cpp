#include "core/os/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

namespace tidepool::os {
namespace {

constexpr double kNoQuota = std::numeric_limits<double>::infinity();

cpu_set_t affinity() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(getpid(), sizeof set, &set);
  return set;
}

// Version 2 keeps both numbers in one file and version 1 in two. "max" and -1 mean no quota.
double quota_in(const std::filesystem::path& group) {
  double quota = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kNoQuota;
}

double cgroup_quota() {
  double quota = kNoQuota;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == path.npos) continue;
    auto group = std::filesystem::path("/sys/fs/cgroup") / controllers;
    quota = std::min(quota, quota_in(group));
    for (const auto& level : std::filesystem::path(path).relative_path()) {
      quota = std::min(quota, quota_in(group /= level));
    }
  }
  return quota;
}

}  // namespace

double usable_cores() {
  const cpu_set_t allowed = affinity();
  return std::min<double>(std::max(CPU_COUNT(&allowed), 1), cgroup_quota());
}

double process_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double idle_cpu_seconds() {
  const cpu_set_t allowed = affinity();
  std::ifstream stat("/proc/stat");
  std::string line;
  std::getline(stat, line);  // The total over all processors.
  double ticks = 0;
  while (std::getline(stat, line) && line.starts_with("cpu")) {
    std::size_t cpu = 0;
    double user = 0, nice = 0, system = 0, idle = 0, io_wait = 0;
    std::istringstream(line.substr(3)) >> cpu >> user >> nice >> system >> idle >> io_wait;
    if (CPU_ISSET(cpu, &allowed)) ticks += idle + io_wait;
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

core::Duration cpu_time_step() { return std::chrono::milliseconds(1); }

}  // namespace tidepool::os
