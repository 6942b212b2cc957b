#include "core/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

#include "core/os/process_tree_posix.h"

namespace tidepool::os {
namespace {

std::system_error posix_error(const std::string& action, int code = errno) {
  return {code, std::generic_category(), action};
}

// The lifeline is a pipe that kills the tree when this process ends; see tie_to_this_process(). Its
// descriptor is out of the way of the numbers that programs and shell scripts pick for themselves.
constexpr int kLifelineNumber = 199;

// For a pipe that poll() has found readable, so it never waits. False at the pipe's end.
bool read_from(const Descriptor& pipe, std::string& text, bool& may_hold_more) {
  std::array<char, 64 << 10> piece;  // NOLINT(*-member-init): read() fills it.
  const ssize_t count = read(pipe.get(), piece.data(), piece.size());
  if (count <= 0) return count < 0 && (errno == EINTR || errno == EAGAIN);
  text.append(piece.data(), count);
  may_hold_more = may_hold_more || std::cmp_equal(count, piece.size());
  return true;
}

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

  void inherit_only(const std::array<int, 3>& standard, std::optional<int> lifeline) {
    for (int i = 0; i < 3; ++i) check(posix_spawn_file_actions_adddup2(&actions_, standard[i], i));
    if (lifeline) check(posix_spawn_file_actions_adddup2(&actions_, *lifeline, 3));
    check(posix_spawn_file_actions_addclosefrom_np(&actions_, lifeline ? 4 : 3));
    if (!lifeline) return;
    check(posix_spawn_file_actions_adddup2(&actions_, 3, kLifelineNumber));
    check(posix_spawn_file_actions_addclose(&actions_, 3));
  }

  void enter(const std::filesystem::path& folder) {
    check(posix_spawn_file_actions_addchdir_np(&actions_, folder.c_str()));
  }

  // Ignored and blocked signals would otherwise pass to the program, and so would a terminal, at
  // which a password prompt would wait for ever.
  void own_session_and_default_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    check(posix_spawnattr_setsigmask(&attributes_, &signals));
    sigfillset(&signals);
    check(posix_spawnattr_setsigdefault(&attributes_, &signals));
    check(posix_spawnattr_setflags(
        &attributes_, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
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

// Variables that describe this process, and would be false of another.
bool is_ours_alone(std::string_view name) {
  constexpr std::array<std::string_view, 11> kNames = {"PWD",
                                                       "OLDPWD",
                                                       "_",
                                                       "NOTIFY_SOCKET",
                                                       "JOURNAL_STREAM",
                                                       "WATCHDOG_PID",
                                                       "WATCHDOG_USEC",
                                                       "LISTEN_PID",
                                                       "LISTEN_FDS",
                                                       "LISTEN_FDNAMES",
                                                       "SYSTEMD_EXEC_PID"};
  return std::ranges::count(kNames, name) > 0;
}

std::vector<std::string> environment_for(const ProcessOptions& options) {
  std::map<std::string, std::string> added = options.env;
  if (options.cwd.is_absolute()) {
    added.try_emplace("PWD", (options.cwd / "").lexically_normal().parent_path());
  }
  std::vector<std::string> result;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    const bool is_withheld = std::ranges::any_of(
        options.withheld, [&](const std::string& start) { return name.starts_with(start); });
    if (!added.contains(name) && !is_ours_alone(name) && !is_withheld) result.emplace_back(text);
  }
  for (const auto& [name, value] : added) result.emplace_back(name).append("=").append(value);
  return result;
}

}  // namespace

struct Pipe {
  enum class Kind { one_way, two_way };

  explicit Pipe(Kind kind = Kind::one_way) {
    std::array<int, 2> ends{};
    const int result = kind == Kind::one_way
                           ? pipe2(ends.data(), O_CLOEXEC)
                           : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    if (result != 0) throw posix_error("cannot create a pipe");
    reader.reset(ends[0]);
    writer.reset(ends[1]);
  }

  ino_t inode() const {
    struct stat status {};
    fstat(reader.get(), &status);
    return status.st_ino;
  }

  Descriptor reader, writer;
};

// The program is collected only here, so until then its id cannot pass to another process.
struct Process::Native {
  explicit Native(const ProcessOptions& options)
      : channel(options.channel),
        max_memory_bytes(options.max_memory_bytes),
        in(channel ? Pipe::Kind::two_way : Pipe::Kind::one_way) {
    if (options.dies_with_us) lifeline.emplace();
  }

  ~Native() {
    if (!tree) return;
    tree->kill_all();
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  // The kernel signals a pipe's owner when its last writer goes, however this process ends.
  void tie_to_this_process() {
    const int end = lifeline->reader.get();
    if (fcntl(end, F_SETOWN, -pid) != 0 || fcntl(end, F_SETSIG, SIGKILL) != 0 ||
        fcntl(end, F_SETFL, O_ASYNC) != 0) {
      throw posix_error("cannot watch a process");
    }
    lifeline->reader.reset();
  }

  // The program is already running, so a lack of descriptors must not fail its start.
  bool watch_for_exit() {
    if (!has_exited() && !exited.is_open()) {
      exited.reset(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
      if (!exited.is_open() && !is_shortage({errno, std::generic_category()})) {
        throw posix_error("cannot watch a process");
      }
    }
    return has_exited() || exited.is_open();
  }

  bool has_exited() const { return ends != core::Instant::max(); }

  void feed() {
    const ssize_t count =
        input.empty() ? 0 : write(in.writer.get(), &input[written], input.size() - written);
    if (count > 0) written += count;
    if (written < input.size()) return;
    input.clear();
    written = 0;
    if (input_ends) in.writer.reset();
  }

  // Waits for any pipe or the exit, and serves each that is ready once. True if there may be more.
  bool serve_pipes(int timeout_ms, ProcessOutput& output, bool reads_channel) {
    const auto wanted =
        static_cast<short>((channel && reads_channel ? POLLIN : 0) | (input.empty() ? 0 : POLLOUT));
    std::array<pollfd, 4> watched = {{{exited.get(), POLLIN},
                                      {in.writer.get(), wanted},
                                      {out.reader.get(), POLLIN},
                                      {err.reader.get(), POLLIN}}};
    while (poll(watched.data(), watched.size(), timeout_ms) < 0) {
      if (errno != EINTR) throw posix_error("cannot wait for a process");
      timeout_ms = 0;
    }
    if (watched[0].revents != 0) {
      exited.reset();
      ends = core::Clock::now() + kOutputGrace;
    }
    bool more = false;
    if ((watched[1].revents & POLLIN) != 0 && !read_from(in.writer, output.channel, more)) {
      in.writer.reset();
    }
    if ((watched[1].revents & POLLOUT) != 0 && in.writer.is_open()) feed();
    if (watched[2].revents != 0 && !read_from(out.reader, output.out, more)) out.reader.reset();
    if (watched[3].revents != 0 && !read_from(err.reader, output.err, more)) err.reader.reset();
    return more;
  }

  ProcessExit how_it_ended() const {
    siginfo_t info{};
    if (waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0) {
      throw posix_error("cannot read the program's exit code");
    }
    return info.si_code == CLD_EXITED ? ProcessExit{info.si_status}
                                      : ProcessExit{0, info.si_status};
  }

  const bool channel;
  const std::size_t max_memory_bytes;
  std::string input;  // The write under way, of which `written` bytes are done.
  std::size_t written = 0;
  bool input_ends = false;
  Pipe in, out, err;  // in.reader stays open, so that a write never raises SIGPIPE.
  std::array<ino_t, 2> outputs{};
  std::optional<Pipe> lifeline;
  pid_t pid = 0;
  std::optional<ProcessTree> tree;
  Descriptor exited;                          // Readable at the exit, and closed after it.
  core::Instant ends = core::Instant::max();  // kOutputGrace after the exit.
};

Process::Process(const ProcessOptions& options) : native_(std::make_unique<Native>(options)) {
  Native& self = *native_;
  SpawnPlan plan;
  plan.inherit_only({self.in.reader.get(), self.out.writer.get(), self.err.writer.get()},
                    self.lifeline ? std::optional(self.lifeline->reader.get()) : std::nullopt);
  plan.own_session_and_default_signals();
  if (!options.cwd.empty()) plan.enter(options.cwd);
  std::vector<std::string> command = options.arguments;
  command.insert(command.begin(), options.program.string());
  self.pid = plan.start(std::move(command), environment_for(options));
  self.tree.emplace(self.pid);

  self.out.writer.reset();
  self.err.writer.reset();
  self.watch_for_exit();
  if (self.lifeline) self.tie_to_this_process();
  if (options.low_priority) setpriority(PRIO_PGRP, self.pid, 19);

  fcntl(self.in.writer.get(), F_SETFL, O_NONBLOCK);
  if (self.channel) self.outputs = {self.out.inode(), self.err.inode()};
}

Process::~Process() = default;

std::optional<ProcessExit> Process::exchange(core::Instant deadline, ProcessOutput& output,
                                             Channel channel) {
  Native& self = *native_;
  constexpr int kRetryMs = 10;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, self.ends) -
                                                                 core::Clock::now());
  const int longest = self.watch_for_exit() ? INT_MAX : kRetryMs;
  self.serve_pipes(static_cast<int>(std::clamp<long long>(left.count(), 0, longest)), output,
                   channel == Channel::heeded);

  if (!self.has_exited()) return std::nullopt;
  const bool more_may_come = self.out.reader.is_open() || self.err.reader.is_open();
  if (more_may_come && core::Clock::now() < self.ends) return std::nullopt;
  self.tree->kill_all();
  drain(output);
  return self.how_it_ended();
}

// A pipe can be widened to 1 MiB. The bound keeps a program that goes on writing from holding this.
void Process::drain(ProcessOutput& output) {
  constexpr int kMostReads = 17;
  for (int reads = 0; reads < kMostReads && native_->serve_pipes(0, output, true);) ++reads;
}

bool Process::wants_input() const { return native_->input.empty() && native_->in.writer.is_open(); }

void Process::send(std::string input) {
  native_->input = std::move(input);
  native_->written = 0;
  native_->feed();
}

void Process::end_input() {
  native_->input_ends = true;
  if (native_->input.empty()) native_->in.writer.reset();
}

bool Process::has_unread_input() {
  int held = 0;
  return !native_->input.empty() || ioctl(native_->in.reader.get(), FIONREAD, &held) != 0 ||
         held > 0;
}

void Process::interrupt() const { ::kill(-native_->pid, SIGINT); }

// Members that have left the process group are killed later, by exchange() or the destructor.
void Process::kill() const { ::kill(-native_->pid, SIGKILL); }

double Process::cpu_seconds() const { return native_->tree->cpu_seconds(); }

void Process::note_members() { native_->tree->note_newest(); }

bool Process::has_new_member() { return native_->tree->has_newcomer(native_->outputs); }

bool Process::exceeds_memory() {
  const std::size_t limit = native_->max_memory_bytes;
  return limit != 0 && native_->tree->holds_more_than(limit);
}

bool is_shortage(const std::error_code& error) {
  constexpr std::array kCodes = {EMFILE, ENFILE, ENOMEM, ENOBUFS, EAGAIN};
  return std::ranges::count(kCodes, error.value()) > 0;
}

}  // namespace tidepool::os
