#include "core/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <system_error>
#include <utility>

#include "core/os/process_cpu_posix.h"

namespace tidepool::os {
namespace {

std::system_error posix_error(const std::string& action, int code = errno) {
  return {code, std::generic_category(), action};
}

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int get() const { return number_; }
  void reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;  // Which poll() passes over.
};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw posix_error("cannot create a pipe");
    reader.reset(ends[0]);
    writer.reset(ends[1]);
  }

  // Takes what the pipe holds now, so it never waits. False if it held nothing.
  bool append_to(std::string& text) const {
    int held = 0;
    if (ioctl(reader.get(), FIONREAD, &held) != 0 || held == 0) return false;
    const std::size_t before = text.size();
    text.resize(before + held);
    const ssize_t count = read(reader.get(), &text[before], held);
    text.resize(before + std::max<ssize_t>(count, 0));
    return true;
  }

  Descriptor reader, writer;
};

// How the child is set up between its creation and the start of the program.
class SpawnPlan {
 public:
  SpawnPlan() {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  void inherit_only(const std::array<int, 3>& standard) {
    for (int i = 0; i < 3; ++i) check(posix_spawn_file_actions_adddup2(&actions_, standard[i], i));
    check(posix_spawn_file_actions_addclosefrom_np(&actions_, 3));
  }

  void enter(const std::filesystem::path& folder) {
    check(posix_spawn_file_actions_addchdir_np(&actions_, folder.c_str()));
  }

  // Ignored and blocked signals would otherwise pass to the program.
  void own_group_and_default_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    check(posix_spawnattr_setsigmask(&attributes_, &signals));
    sigfillset(&signals);
    check(posix_spawnattr_setsigdefault(&attributes_, &signals));
    check(posix_spawnattr_setflags(
        &attributes_, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
  }

  pid_t start(std::vector<std::string> command, std::vector<std::string> environment) const {
    pid_t pid = 0;
    if (const int error = posix_spawn(&pid, command[0].c_str(), &actions_, &attributes_,
                                      pointers(command).data(), pointers(environment).data())) {
      throw posix_error("cannot start " + command[0], error);
    }
    return pid;
  }

 private:
  static void check(int error) {
    if (error != 0) throw posix_error("cannot prepare a process", error);
  }

  static std::vector<char*> pointers(std::vector<std::string>& strings) {
    std::vector<char*> result(strings.size() + 1);
    std::ranges::transform(strings, result.begin(), [](std::string& text) { return text.data(); });
    return result;
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> result;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (!added.contains(std::string(text.substr(0, text.find('='))))) result.emplace_back(text);
  }
  for (const auto& [name, value] : added) result.emplace_back(name).append("=").append(value);
  return result;
}

}  // namespace

// The program is collected only here, so until then its id cannot pass to another process.
struct Process::Native {
  ~Native() {
    if (pid == 0) return;
    kill_tree();
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
    // As a container's first process, this one also inherits the orphans.
    while (waitpid(-pid, nullptr, 0) > 0 || errno == EINTR) continue;
  }

  void kill_tree() const {
    ::kill(-pid, SIGKILL);
    ::kill(pid, SIGKILL);  // It may have left its group.
  }

  void feed() {
    const ssize_t count = write(in.writer.get(), input.data(), input.size());
    if (count > 0) input.remove_prefix(count);
    if (input.empty()) in.writer.reset();
  }

  ProcessExit how_it_ended() const {
    siginfo_t info{};
    if (waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0) {
      throw posix_error("cannot read the program's exit code");
    }
    return info.si_code == CLD_EXITED ? ProcessExit{info.si_status}
                                      : ProcessExit{0, info.si_status};
  }

  std::string_view input;  // What is still to be written.
  Pipe in, out, err;       // in.reader stays open, so that a write never raises SIGPIPE.
  pid_t pid = 0;
  Descriptor exited;
};

Process::Process(const ProcessOptions& options, std::string_view input)
    : native_(std::make_unique<Native>()) {
  Native& self = *native_;
  SpawnPlan plan;
  plan.inherit_only({self.in.reader.get(), self.out.writer.get(), self.err.writer.get()});
  plan.own_group_and_default_signals();
  if (!options.cwd.empty()) plan.enter(options.cwd);
  std::vector<std::string> command = options.arguments;
  command.insert(command.begin(), options.program.string());
  self.pid = plan.start(std::move(command), environment_with(options.env));

  self.out.writer.reset();
  self.err.writer.reset();
  self.exited.reset(static_cast<int>(syscall(SYS_pidfd_open, self.pid, 0)));
  if (self.exited.get() < 0) throw posix_error("cannot watch a process");
  if (options.low_priority) setpriority(PRIO_PGRP, self.pid, 19);

  fcntl(self.in.writer.get(), F_SETFL, O_NONBLOCK);
  self.input = input;
  self.feed();
}

Process::~Process() = default;

std::optional<ProcessExit> Process::exchange(core::Instant deadline, ProcessOutput& output) {
  Native& self = *native_;
  std::array<pollfd, 4> watched = {{{self.exited.get(), POLLIN},
                                    {self.in.writer.get(), POLLOUT},
                                    {self.out.reader.get(), POLLIN},
                                    {self.err.reader.get(), POLLIN}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - core::Clock::now());
  const auto timeout = static_cast<int>(std::clamp<long long>(left.count(), 0, INT_MAX));
  if (poll(watched.data(), watched.size(), timeout) < 0 && errno != EINTR) {
    throw posix_error("cannot wait for a process");
  }

  if (watched[0].revents != 0) {
    kill();
    self.out.append_to(output.out);
    self.err.append_to(output.err);
    return self.how_it_ended();
  }
  if (watched[1].revents != 0) self.feed();
  if (watched[2].revents != 0 && !self.out.append_to(output.out)) self.out.reader.reset();
  if (watched[3].revents != 0 && !self.err.append_to(output.err)) self.err.reader.reset();
  return std::nullopt;
}

void Process::kill() const { native_->kill_tree(); }

double Process::cpu_seconds() const { return tree_cpu_seconds(native_->pid); }

}  // namespace tidepool::os
