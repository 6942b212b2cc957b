#include <signal.h>

#include <atomic>
#include <cerrno>
#include <iostream>

#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "service/host/banner.h"
#include "service/host/host.h"
#include "service/host/posix/systemd.h"

namespace tidepool::service {
namespace {

// Static, since a signal may arrive on any thread until the process has gone.
Controls controls;

void on_signal(int number) {
  const int interrupted_error = errno;
  if (number == SIGHUP) controls.reload();
  if (number == SIGINT || number == SIGTERM) controls.stop();
  errno = interrupted_error;
}

void catch_signals(std::initializer_list<int> numbers) {
  struct sigaction action {};
  action.sa_handler = &on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : numbers) sigaction(number, &action, nullptr);
}

class ConsoleEvents final : public HostEvents {
 public:
  explicit ConsoleEvents(const Program& program) : program_(program) {}

  void started(const std::vector<Listening>& listeners,
               const std::filesystem::path& log_file) override {
    std::cout << banner(program_, listeners, log_file, /*netcat=*/true) << std::flush;
    notify_systemd("READY=1");
  }

  void reloaded(const std::string& error) override {
    notify_systemd("STATUS=" +
                   (error.empty() ? "" : "config not applied: " + core::escape_controls(error)));
  }

  // Without this, a long drain_ms would meet systemd's own stop timeout.
  void stopping(core::Duration remaining) override {
    const auto patience = remaining + std::chrono::seconds(5);
    notify_systemd(
        fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", patience / std::chrono::microseconds(1)));
  }

 private:
  const Program& program_;
};

}  // namespace

std::vector<std::string> enter_process(int argc, char** argv) {
  // A closed pipe or a file-size limit then fails the write instead of ending the process. Unlike
  // SIG_IGN, a handler that does nothing is not passed on to jobs.
  catch_signals({SIGPIPE, SIGXFSZ});
  return {argv + (argc > 0 ? 1 : 0), argv + argc};
}

std::string executable_name() { return std::filesystem::path(program_invocation_name).stem(); }

void explain_bare_launch(const std::string& help) { std::cout << help << std::flush; }

void run_in_console(const Program& program, const ServeOptions& options) {
  os::prepare_to_start_programs();
  catch_signals({SIGINT, SIGTERM, SIGHUP});
  ConsoleEvents events(program);
  serve(program, options, controls, events);
}

std::filesystem::path installed_config(const std::string& name) {
  return std::filesystem::path("/etc") / name / "tidepool.json";
}

}  // namespace tidepool::service
