#include "core/os/fine_timers.h"

#include <windows.h>
// After windows.h, which it needs.
#include <mmsystem.h>

namespace tidepool::os {

void FineTimers::begin() {
  // Windows 11 ignores a process that shows no window, unless it turns that rule off. This is
  // PROCESS_POWER_THROTTLING_STATE, which MinGW's headers lack. Older systems refuse it.
  struct {
    ULONG version = 1, controlled = 0x4 /* IGNORE_TIMER_RESOLUTION */, turned_on = 0;
  } throttling;
  SetProcessInformation(GetCurrentProcess(), ProcessPowerThrottling, &throttling,
                        sizeof throttling);
  timeBeginPeriod(1);
}

void FineTimers::end() { timeEndPeriod(1); }

}  // namespace tidepool::os
