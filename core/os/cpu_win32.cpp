#include "core/os/cpu.h"

#include <windows.h>

#include <algorithm>
#include <bit>

#include "core/os/filetime_win32.h"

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

}  // namespace

double usable_cores() {
  const double machine = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  DWORD_PTR process = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
  // The mask is empty when the process spans processor groups.
  const double allowed = process != 0 ? std::popcount(process) : machine;
  return std::min(allowed, machine * job_share_of_machine());
}

double process_cpu_seconds() {
  FILETIME created{}, exited{}, kernel{}, user{};
  GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
  return to_seconds(kernel) + to_seconds(user);
}

double idle_cpu_seconds() {
  FILETIME idle{}, kernel{}, user{};
  GetSystemTimes(&idle, &kernel, &user);
  return to_seconds(idle);
}

core::Duration cpu_time_step() { return std::chrono::microseconds(15'625); }

}  // namespace tidepool::os
