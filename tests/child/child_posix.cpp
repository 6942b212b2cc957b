#include "tests/child/child.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace child {
namespace {

pid_t start_copy(const char* mode, const std::string& argument) {
  const pid_t pid = fork();
  if (pid != 0) return pid;
  execl("/proc/self/exe", "job_child", mode, argument.c_str(), nullptr);
  _exit(127);
}

}  // namespace

long long start_sleeping_copy(const std::string& label) { return start_copy("hang", label); }

void burn_in_copy(const std::string& milliseconds) {
  waitpid(start_copy("burn", milliseconds), nullptr, 0);
}

// An orphan that has died is listed until the system's first process collects it.
bool is_alive(long long pid) {
  std::string id, name, state;
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  return stat >> id >> name >> state && state != "Z";
}

bool has_low_priority() { return getpriority(PRIO_PROCESS, 0) == 19; }

bool has_handle(long long number) { return fcntl(static_cast<int>(number), F_GETFD) >= 0; }

int parent_handles() {
  const std::filesystem::directory_iterator first("/proc/" + std::to_string(getppid()) + "/fd");
  return static_cast<int>(std::distance(first, {}));
}

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value ? value : "(unset)";
}

void crash() {
  std::raise(SIGKILL);
  std::abort();
}

}  // namespace child

int main(int argc, char** argv) { return child::run({argv + 1, argv + argc}); }
