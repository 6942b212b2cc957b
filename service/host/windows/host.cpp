#include <windows.h>

#include <cstdlib>
#include <iostream>

#include "core/os/wide_win32.h"
#include "net/transport/openssl_setup.h"
#include "service/host/banner.h"
#include "service/host/commands.h"
#include "service/host/host.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/installed_service.h"

namespace tidepool::service {
namespace {

// Static, since the system calls the handler on a thread of its own until the process has gone.
Controls controls;

BOOL WINAPI on_console_event(DWORD event) {
  controls.stop();
  // When the window is closing, returning ends the process. Waiting gives the stop a few seconds.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

class ConsoleEvents final : public HostEvents {
 public:
  explicit ConsoleEvents(const Program& program) : program_(program) {}

  void started(const std::vector<Listening>& listeners,
               const std::filesystem::path& log_file) override {
    std::cout << banner(program_, listeners, log_file, /*netcat=*/false) << std::flush;
  }

 private:
  const Program& program_;
};

// A shell shares its console with us; Explorer gives us one of our own.
bool was_double_clicked() {
  DWORD processes[2], mode = 0;
  return GetConsoleProcessList(processes, 2) == 1 &&
         GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode);
}

}  // namespace

std::vector<std::string> enter_process(int /*argc*/, char** /*argv*/) {
  net::keep_openssl_from_loading_files();
  static const UINT shells_code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(shells_code_page); });

  // argv has been through the ANSI code page.
  const std::vector<std::string> words = split_command_line(GetCommandLineW());
  return {words.begin() + 1, words.end()};
}

std::string executable_name() { return core::to_utf8(os::own_executable().stem()); }

void explain_bare_launch(const std::string& help) {
  const std::string name = executable_name();
  std::cout << help << "\nThis program is used from PowerShell or a Command Prompt.\n"
            << "  To try it there:        " << name << " run\n"
            << "  To make it a service:   " << name << " install, then " << name
            << " start (Run as administrator)\n";
  if (!was_double_clicked()) return;
  std::cout << "\nPress Enter to close this window." << std::flush;
  std::cin.get();
}

void run_in_console(const Program& program, const ServeOptions& options) {
  SetConsoleCtrlHandler(&on_console_event, TRUE);
  ConsoleEvents events(program);
  serve(program, options, controls, events);
}

std::filesystem::path installed_config(const std::string& name) {
  check_service_name(name);
  return InstalledService::exists(name) ? InstalledService(name, 0).config()
                                        : DataFolder::of(name).config();
}

}  // namespace tidepool::service
