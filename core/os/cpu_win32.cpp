#include "core/os/cpu.h"

#include <windows.h>
// After windows.h, which it needs.
#include <winternl.h>

#include <algorithm>
#include <array>

#include "core/os/filetime_win32.h"
#include "core/os/processors_win32.h"
#include "core/os/version_win32.h"

namespace tidepool::os {
namespace {

// JOBOBJECT_CPU_RATE_CONTROL_INFORMATION, whose newer members MinGW's headers lack.
struct RateControl {
  static constexpr DWORD kEnabled = 0x1, kHardCap = 0x4, kMinMax = 0x10;
  DWORD flags = 0;
  DWORD rate = 0;  // Ten-thousandths of the machine; with kMinMax, the maximum is the high word.
};

double job_share_of_machine() {
  RateControl control;
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &control,
                                 sizeof control, nullptr) ||
      !(control.flags & RateControl::kEnabled)) {
    return 1;
  }
  if (control.flags & RateControl::kMinMax) return HIWORD(control.rate) / 1e4;
  return control.flags & RateControl::kHardCap ? control.rate / 1e4 : 1;
}

Processors processors() {
  DWORD_PTR process = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
  static const DWORD build = windows_build();
  return {GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), GetActiveProcessorGroupCount(), process,
          system, build};
}

// No Win32 call gives another group's times.
double idle_seconds_of_group(WORD group) {
  using Query = LONG WINAPI(SYSTEM_INFORMATION_CLASS, void*, ULONG, void*, ULONG, ULONG*);
  static auto* const query = find_function<Query>(L"ntdll.dll", "NtQuerySystemInformationEx");
  std::array<SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION, 64> times{};
  ULONG size = 0;
  query(SystemProcessorPerformanceInformation, &group, sizeof group, times.data(), sizeof times,
        &size);
  double seconds = 0;
  for (const auto& one : times) seconds += static_cast<double>(one.IdleTime.QuadPart) / 1e7;
  return seconds;
}

}  // namespace

double usable_cores() {
  const Processors found = processors();
  return std::min<double>(found.usable(), found.in_all * job_share_of_machine());
}

double process_cpu_seconds() {
  FILETIME created{}, exited{}, kernel{}, user{};
  GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
  return to_seconds(kernel) + to_seconds(user);
}

double idle_cpu_seconds() {
  static const Processors at_start = processors();  // A running total must keep to the same ones.
  if (at_start.spans_groups()) {
    double seconds = 0;
    for (unsigned group = 0; group < at_start.groups; ++group) {
      seconds += idle_seconds_of_group(static_cast<WORD>(group));
    }
    return seconds;
  }
  FILETIME idle{}, kernel{}, user{};
  GetSystemTimes(&idle, &kernel, &user);
  return to_seconds(idle);
}

core::Duration cpu_time_step() { return std::chrono::microseconds(15'625); }

}  // namespace tidepool::os
