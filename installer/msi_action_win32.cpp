// The MSI's custom action. Windows Installer drops whatever a program prints, so this runs the
// command that it is given and copies the output to the installer's log.

#include <windows.h>
// After windows.h, which it needs.
#include <msiquery.h>

#include <array>
#include <sstream>
#include <string>

#include "core/os/handle_win32.h"

namespace {

using tidepool::os::Handle;

struct Outcome {
  bool succeeded = false;
  std::string output;
};

std::wstring command_of(MSIHANDLE install) {
  std::wstring command(32768, L'\0');  // The longest that Windows runs.
  auto size = static_cast<DWORD>(command.size());
  const UINT error = MsiGetPropertyW(install, L"CustomActionData", command.data(), &size);
  command.resize(error == ERROR_SUCCESS ? size : 0);
  return command;
}

Outcome failed_to_start() {
  return {false, "cannot start tidepool.exe: error " + std::to_string(GetLastError())};
}

Outcome run(std::wstring command) {
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  HANDLE read_end = nullptr, write_end = nullptr;
  if (!CreatePipe(&read_end, &write_end, &inheritable, 0)) return failed_to_start();
  const Handle reader(read_end);
  Handle writer(write_end);

  STARTUPINFOW startup{.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
  startup.hStdOutput = startup.hStdError = write_end;
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE, CREATE_NO_WINDOW, nullptr,
                      nullptr, &startup, &started)) {
    return failed_to_start();
  }
  const Handle process(started.hProcess), thread(started.hThread);
  writer.reset();

  Outcome outcome;
  std::array<char, 4096> part{};
  for (DWORD size = 0; ReadFile(read_end, part.data(), sizeof part, &size, nullptr);) {
    outcome.output.append(part.data(), size);
  }
  DWORD code = 1;
  WaitForSingleObject(process.get(), INFINITE);
  outcome.succeeded = GetExitCodeProcess(process.get(), &code) && code == 0;
  return outcome;
}

// The installer takes brackets and braces for its own syntax, even in a record's other fields.
std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : text) {
    const bool is_syntax = c == '[' || c == ']' || c == '{' || c == '}';
    result += is_syntax ? std::string{'[', '\\', c, ']'} : std::string{c};
  }
  return result;
}

void tell(MSIHANDLE install, INSTALLMESSAGE kind, const std::string& plain) {
  const std::string text = escaped(plain);
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  const MSIHANDLE record = MsiCreateRecord(1);
  MsiRecordSetStringW(record, 0, wide.c_str());
  MsiProcessMessage(install, kind, record);
  MsiCloseHandle(record);
}

}  // namespace

extern "C" __declspec(dllexport) UINT WINAPI RunAndLog(MSIHANDLE install) {
  Outcome outcome = run(command_of(install));
  std::erase(outcome.output, '\r');
  std::istringstream lines(outcome.output);
  for (std::string line; std::getline(lines, line);) {
    tell(install, INSTALLMESSAGE_INFO, "SetUp: " + line);
  }
  if (outcome.succeeded) return ERROR_SUCCESS;
  tell(install, INSTALLMESSAGE_ERROR, outcome.output);  // A dialog, unless the install is quiet.
  return ERROR_INSTALL_FAILURE;
}
