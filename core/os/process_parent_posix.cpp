#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/process.h"

namespace tidepool::os {
namespace {

[[noreturn]] void act_as_init(pid_t server, const sigset_t& blocked) {
  for (;;) {
    const int number = sigwaitinfo(&blocked, nullptr);
    if (number > 0 && number != SIGCHLD) kill(server, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == server) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

void leave_init_to_a_parent() {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  if (const pid_t server = fork(); server > 0) act_as_init(server, all);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void prepare_to_start_programs() {
  // Otherwise a pipe or a socket would take a standard stream's number.
  for (int number = 0; number < 3; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }

  // While SIGCHLD is ignored, the kernel discards exit codes.
  struct sigaction current {};
  sigaction(SIGCHLD, nullptr, &current);
  if (current.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);

  if (getpid() == 1 && __libc_single_threaded != 0) leave_init_to_a_parent();
}

}  // namespace tidepool::os
