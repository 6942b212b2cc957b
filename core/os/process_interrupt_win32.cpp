#include "core/os/process_interrupt_win32.h"

#include <cwchar>
#include <string>
#include <string_view>

#include "core/os/wide_win32.h"

// Only a process that is attached to a console can send Ctrl+C there, and a process has at most one
// console for all its threads. So a short-lived copy of this program does the sending.
namespace tidepool::os {
namespace {

// The whole of the copy's command line, but for the process id.
constexpr std::wstring_view kSenderLine = L"tidepool-ctrl-c ";

// This runs before main(), so that it works in any program that is linked with this library.
const struct CtrlCSender {
  CtrlCSender() noexcept {
    const wchar_t* const line = GetCommandLineW();
    if (!std::wstring_view(line).starts_with(kSenderLine)) return;
    const DWORD target = std::wcstoul(line + kSenderLine.size(), nullptr, 10);
    const bool sent = AttachConsole(target) && SetConsoleCtrlHandler(nullptr, TRUE) &&
                      GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    ExitProcess(sent ? 0 : 1);
  }
} kCtrlCSender;

}  // namespace

void send_ctrl_c(HANDLE process) {
  std::wstring line = std::wstring(kSenderLine) + std::to_wstring(GetProcessId(process));
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(own_executable().c_str(), line.data(), nullptr, nullptr, FALSE,
                      DETACHED_PROCESS | CREATE_SUSPENDED, nullptr, nullptr, &startup, &started)) {
    return;
  }
  const Handle sender(started.hProcess), thread(started.hThread);
  // The sender holds the target open, or its id could pass to another run's process meanwhile.
  HANDLE held_by_sender = nullptr;
  if (DuplicateHandle(GetCurrentProcess(), process, sender.get(), &held_by_sender, SYNCHRONIZE,
                      FALSE, 0)) {
    ResumeThread(thread.get());
  } else {
    TerminateProcess(sender.get(), 1);
  }
}

}  // namespace tidepool::os
