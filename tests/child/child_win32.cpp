#include "tests/child/child.h"

#include <fcntl.h>
#include <io.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/os/handle_win32.h"
// After windows.h, which it needs.
#include <tlhelp32.h>

namespace child {
namespace {

using tidepool::os::Handle;

std::string narrow(const std::wstring& text) {
  const std::u8string bytes = std::filesystem::path(text).u8string();
  return {bytes.begin(), bytes.end()};
}

std::wstring widen(const std::string& text) {
  return std::filesystem::path(std::u8string(text.begin(), text.end()));
}

Handle start_copy(const std::string& mode, const std::string& argument) {
  std::wstring self(32768, L'\0');
  self.resize(GetModuleFileNameW(nullptr, self.data(), static_cast<DWORD>(self.size())));
  std::wstring line = widen("job_child " + mode + " \"" + argument + '"');
  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(self.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                      &startup, &started)) {
    throw tidepool::os::win32_error("cannot start a copy");
  }
  const Handle thread(started.hThread);
  return Handle(started.hProcess);
}

DWORD parent_id() {
  const Handle processes(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{sizeof entry};
  for (BOOL found = Process32FirstW(processes.get(), &entry); found;
       found = Process32NextW(processes.get(), &entry)) {
    if (entry.th32ProcessID == GetCurrentProcessId()) return entry.th32ParentProcessID;
  }
  return 0;
}

}  // namespace

long long start_sleeping_copy(const std::string& label) {
  return GetProcessId(start_copy("hang", label).get());
}

void burn_in_copy(const std::string& milliseconds) {
  WaitForSingleObject(start_copy("burn", milliseconds).get(), INFINITE);
}

// Windows soon gives a dead process's id to a new one, which may be this one.
bool is_alive(long long pid) {
  const Handle process(OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(pid)));
  return pid != GetCurrentProcessId() && process &&
         WaitForSingleObject(process.get(), 0) == WAIT_TIMEOUT;
}

bool has_low_priority() {
  return GetPriorityClass(GetCurrentProcess()) == BELOW_NORMAL_PRIORITY_CLASS;
}

// The number may also be that of a handle opened here, which would not be inheritable.
bool has_handle(long long number) {
  DWORD flags = 0;
  return GetHandleInformation(reinterpret_cast<HANDLE>(number), &flags) &&
         (flags & HANDLE_FLAG_INHERIT) != 0;
}

// By trying each value, since Wine's GetProcessHandleCount always says 0.
int parent_handles() {
  const Handle parent(OpenProcess(PROCESS_DUP_HANDLE, FALSE, parent_id()));
  if (!parent) throw tidepool::os::win32_error("cannot open the parent");
  int count = 0;
  for (std::uintptr_t value = 4; value < 8192; value += 4) {
    HANDLE copy = nullptr;
    DuplicateHandle(parent.get(), reinterpret_cast<HANDLE>(value), GetCurrentProcess(), &copy, 0,
                    FALSE, DUPLICATE_SAME_ACCESS);
    if (const Handle owned{copy}) ++count;
  }
  return count;
}

std::string variable(const std::string& name) {
  const wchar_t* value = _wgetenv(widen(name).c_str());
  return value ? narrow(value) : "(unset)";
}

void crash() { ExitProcess(STATUS_ACCESS_VIOLATION); }

}  // namespace child

int wmain(int argc, wchar_t** argv) {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  std::vector<std::string> arguments;
  for (int i = 1; i < argc; ++i) arguments.push_back(child::narrow(argv[i]));
  return child::run(arguments);
}
