#include "core/os/process_tree_posix.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::os {
namespace {

// The clock is exact, where /proc counts in steps of 10 ms.
double own_seconds(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double collected_seconds(pid_t pid) {
  const Descriptor file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 512> stat{};
  if (read(file.get(), stat.data(), stat.size() - 1) <= 0) return 0;
  // Field 2 is a name in brackets, which may hold anything. Fields 16 and 17 are the ones wanted.
  char* field = std::strrchr(stat.data(), ')');
  for (int number = 2; field && number < 16; ++number) field = std::strchr(field + 1, ' ');
  if (!field) return 0;
  const double user = std::strtod(field, &field), system = std::strtod(field, nullptr);
  return (user + system) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// Threads take their ids from the same sequence.
bool is_process(pid_t id) { return tgkill(id, id, 0) == 0 || errno == EPERM; }

// The figure that follows `label` in one of each process's files, which gives it in KiB.
std::size_t total_bytes(const std::vector<pid_t>& pids, const char* file, std::string_view label) {
  std::size_t total = 0;
  for (const pid_t pid : pids) {
    std::ifstream lines("/proc/" + std::to_string(pid) + '/' + file);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(label)) total += std::strtoull(&line[label.size()], nullptr, 10) << 10;
    }
  }
  return total;
}

}  // namespace

ProcessTree::ProcessTree(pid_t leader)
    : leader_(leader),
      newest_file_(open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC)),
      newest_(leader),
      newest_before_(leader),
      members_{leader} {}

// Nothing lists a session, so this tries the ids that were given out lately. It tries each twice,
// since a process has its id a moment before it can be found.
const std::vector<pid_t>& ProcessTree::members() {
  constexpr pid_t kMostToTry = 1000;
  std::array<char, 16> digits{};
  const bool known = pread(newest_file_.get(), digits.data(), digits.size() - 1, 0) > 0;
  const pid_t newest = static_cast<pid_t>(std::strtol(digits.data(), nullptr, 10));
  const pid_t last = std::exchange(newest_, newest), tried = std::exchange(newest_before_, last);
  if (!known || newest < last || last < tried || newest - tried > kMostToTry) {
    list_all_processes();
  } else {
    for (pid_t id = tried + 1; id <= newest; ++id) {
      if (getsid(id) == leader_ && is_process(id) && std::ranges::count(members_, id) == 0) {
        members_.push_back(id);
      }
    }
  }
  std::erase_if(members_, [this](pid_t pid) { return pid != leader_ && getsid(pid) != leader_; });
  return members_;
}

void ProcessTree::list_all_processes() {
  members_ = {leader_};
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc", gone), end; entry != end;
       entry.increment(gone)) {
    const auto pid = core::parse_number<pid_t>(entry->path().filename().native());
    if (pid && *pid != leader_) members_.push_back(*pid);
  }
}

// A member may start another before its signal arrives. One that may not be signalled could do so
// for ever, so it does not count as progress.
void ProcessTree::kill_all() {
  kill(-leader_, SIGKILL);
  std::vector<pid_t> killed = {leader_};
  for (std::size_t before = 0; before != killed.size();) {
    before = killed.size();
    for (const pid_t pid : members()) {
      if (std::ranges::count(killed, pid) == 0 && kill(pid, SIGKILL) == 0) killed.push_back(pid);
    }
  }
}

// The first figure is quick, but counts a shared page once for each process that has it.
bool ProcessTree::holds_more_than(std::size_t bytes) {
  const std::vector<pid_t>& pids = members();
  return total_bytes(pids, "status", "VmRSS:") > bytes &&
         (pids.size() == 1 || total_bytes(pids, "smaps_rollup", "Pss:") > bytes);
}

// Elders are read first, so a child that is collected meanwhile is missed, not counted twice.
double ProcessTree::cpu_seconds() {
  double seconds = 0;
  for (const pid_t pid : members()) seconds += own_seconds(pid) + collected_seconds(pid);
  return seconds;
}

}  // namespace tidepool::os
