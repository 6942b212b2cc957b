#pragma once

#include <windows.h>

#include <functional>

#include "core/os/mutex.h"
#include "core/time.h"

namespace tidepool::service {

// Tells the service manager the service's state, and only in an order that it allows: Windows does
// not reject a wrong one. The control handler and the serving thread both call it.
class StatusReporter {
 public:
  using Send = std::function<void(SERVICE_STATUS)>;

  explicit StatusReporter(Send send) : send_(std::move(send)) {}

  void starting();  // Again for each step of progress.
  void started();
  void pausing(bool pause);  // Asked to pause or to resume,
  void paused(bool pause);   // and done.
  void stopping(core::Duration remaining);
  void stopped(int exit_code);

 private:
  void report(DWORD state, core::Duration wait_hint = {});

  const Send send_;
  os::Mutex mutex_;  // Held while sending, to keep reports in order.
  SERVICE_STATUS status_{.dwServiceType = SERVICE_WIN32_OWN_PROCESS,
                         .dwCurrentState = SERVICE_START_PENDING};
};

}  // namespace tidepool::service
