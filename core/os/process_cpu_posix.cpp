#include "core/os/process_cpu_posix.h"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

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

}  // namespace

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
