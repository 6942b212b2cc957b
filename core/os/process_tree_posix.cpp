#include "core/os/process_tree_posix.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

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

double collected_seconds(const std::filesystem::path& process) {
  std::string stat;
  std::getline(std::ifstream(process / "stat"), stat, '\0');
  // Field 2 is a name in brackets, which may hold anything. Fields 16 and 17 are the ones wanted.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 16; ++field) fields >> skipped;
  double user = 0, system = 0;
  fields >> user >> system;
  return (user + system) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void append_children(const std::filesystem::path& process, std::vector<pid_t>& pids) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(process / "task", gone), end; thread != end;
       thread.increment(gone)) {
    std::ifstream children(thread->path() / "children");
    for (pid_t child = 0; children >> child;) pids.push_back(child);
  }
}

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
      members_{leader} {}

// Only a search of all processes finds a session's, so that waits until the system has a new one.
const std::vector<pid_t>& ProcessTree::members() {
  std::array<char, 16> digits{};
  const bool known = pread(newest_file_.get(), digits.data(), digits.size() - 1, 0) > 0;
  const pid_t newest = std::atoi(digits.data());
  if (!known || newest != newest_) {
    newest_ = newest;
    members_ = {leader_};
    std::error_code gone;
    for (std::filesystem::directory_iterator entry("/proc", gone), end; entry != end;
         entry.increment(gone)) {
      const auto pid = core::parse_number<pid_t>(entry->path().filename().native());
      if (pid && *pid != leader_) members_.push_back(*pid);
    }
  }
  std::erase_if(members_, [this](pid_t pid) { return pid != leader_ && getsid(pid) != leader_; });
  return members_;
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

// Parents are read first, so a child that is collected meanwhile is missed, not counted twice.
double tree_cpu_seconds(pid_t root) {
  double seconds = 0;
  for (std::vector<pid_t> unread = {root}; !unread.empty();) {
    const pid_t pid = unread.back();
    unread.pop_back();
    const std::filesystem::path process = "/proc/" + std::to_string(pid);
    seconds += own_seconds(pid) + collected_seconds(process);
    append_children(process, unread);
  }
  return seconds;
}

}  // namespace tidepool::os
