#include "core/os/process_tree_posix.h"

#include <fcntl.h>
#include <sys/stat.h>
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

// Beyond this many ids, it is quicker to list the processes that there are.
constexpr pid_t kMostToTry = 1000;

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

std::vector<pid_t> all_processes() {
  std::vector<pid_t> ids;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc", gone), end; entry != end;
       entry.increment(gone)) {
    const auto pid = core::parse_number<pid_t>(entry->path().filename().native());
    if (pid) ids.push_back(*pid);
  }
  return ids;
}

// The processes that have ids given out after `first` and up to `last`. Ids start again from the
// bottom when they run out. If the system does not say which is the newest, all count.
std::vector<pid_t> processes_between(pid_t first, pid_t last) {
  std::vector<pid_t> ids;
  if (last != 0 && first <= last && last - first <= kMostToTry) {
    for (pid_t id = first + 1; id <= last; ++id) {
      if (is_process(id)) ids.push_back(id);
    }
    return ids;
  }
  ids = all_processes();
  std::erase_if(ids, [&](pid_t id) {
    return last != 0 && (first <= last ? id <= first || id > last : id <= first && id > last);
  });
  return ids;
}

// The link to a descriptor has the permissions that it was opened with.
bool can_write_to(pid_t pid, std::span<const ino_t> pipes) {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), gone), end;
       entry != end; entry.increment(gone)) {
    std::error_code closed;
    const std::string target = read_symlink(entry->path(), closed);
    const auto is_target = [&](ino_t pipe) { return target == fmt::format("pipe:[{}]", pipe); };
    struct stat link {};
    if (std::ranges::any_of(pipes, is_target) && lstat(entry->path().c_str(), &link) == 0 &&
        (link.st_mode & S_IWUSR) != 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

ProcessTree::ProcessTree(pid_t leader)
    : leader_(leader),
      newest_file_(open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC)),
      newest_(leader),
      newest_before_(leader),
      noted_(leader),
      members_{leader} {}

// Zero if the system does not say.
pid_t ProcessTree::read_newest() const {
  std::array<char, 16> digits{};
  if (pread(newest_file_.get(), digits.data(), digits.size() - 1, 0) <= 0) return 0;
  return static_cast<pid_t>(std::strtol(digits.data(), nullptr, 10));
}

// Nothing lists a session, so this tries the ids that were given out lately. It tries each twice,
// since a process has its id a moment before it can be found. After a long pause the ids may have
// gone all the way round, so it then tries every process.
const std::vector<pid_t>& ProcessTree::members() {
  const pid_t newest = read_newest();
  const pid_t last = std::exchange(newest_, newest), tried = std::exchange(newest_before_, last);
  const bool is_near = tried <= last && last <= newest && newest - tried <= kMostToTry;
  for (const pid_t id : is_near ? processes_between(tried, newest) : all_processes()) {
    if (getsid(id) == leader_ && std::ranges::count(members_, id) == 0) members_.push_back(id);
  }
  std::erase_if(members_, [this](pid_t pid) { return pid != leader_ && getsid(pid) != leader_; });
  return members_;
}

void ProcessTree::note_newest() { noted_ = read_newest(); }

// A process may start another and exit while this looks, as a daemon does, so it looks again.
bool ProcessTree::has_newcomer(std::span<const ino_t> pipes) {
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds; ++round) {
    const pid_t newest = read_newest(), noted = std::exchange(noted_, newest);
    if (newest == noted && (newest != 0 || round > 0)) break;
    for (const pid_t id : processes_between(noted, newest)) {
      if (id != leader_ && (getsid(id) == leader_ || can_write_to(id, pipes))) return true;
    }
  }
  return false;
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

// Parents are read before their children, so a child that is collected meanwhile is missed, not
// counted twice.
double ProcessTree::cpu_seconds() {
  double seconds = 0;
  for (const pid_t pid : members()) seconds += own_seconds(pid) + collected_seconds(pid);
  return seconds;
}

}  // namespace tidepool::os
