#include "service/host/windows/status_reporter.h"

#include <algorithm>

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

constexpr core::Duration kStep = 10s;  // Generous for any one step, such as opening the log.
constexpr core::Duration kLongestHint = 24h;

DWORD controls_accepted_in(DWORD state) {
  constexpr DWORD kStops =
      SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_PRESHUTDOWN | SERVICE_ACCEPT_SHUTDOWN;
  if (state == SERVICE_RUNNING || state == SERVICE_PAUSED) {
    return kStops | SERVICE_ACCEPT_PAUSE_CONTINUE | SERVICE_ACCEPT_PARAMCHANGE;
  }
  return state == SERVICE_PAUSE_PENDING || state == SERVICE_CONTINUE_PENDING ? kStops : 0;
}

}  // namespace

void StatusReporter::starting() {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState == SERVICE_START_PENDING) report(SERVICE_START_PENDING, kStep);
}

void StatusReporter::started() {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState == SERVICE_START_PENDING) report(SERVICE_RUNNING);
}

void StatusReporter::pausing(bool pause) {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState != (pause ? SERVICE_RUNNING : SERVICE_PAUSED)) return;
  report(pause ? SERVICE_PAUSE_PENDING : SERVICE_CONTINUE_PENDING, kStep);
}

void StatusReporter::paused(bool pause) {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState != (pause ? SERVICE_PAUSE_PENDING : SERVICE_CONTINUE_PENDING)) return;
  report(pause ? SERVICE_PAUSED : SERVICE_RUNNING);
}

void StatusReporter::stopping(core::Duration remaining) {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState == SERVICE_STOPPED) return;
  report(SERVICE_STOP_PENDING, std::clamp(remaining, kStep, kLongestHint));
}

void StatusReporter::stopped(int exit_code) {
  const os::Lock lock(mutex_);
  if (status_.dwCurrentState == SERVICE_STOPPED) return;
  status_.dwWin32ExitCode = exit_code == 0 ? NO_ERROR : ERROR_SERVICE_SPECIFIC_ERROR;
  status_.dwServiceSpecificExitCode = static_cast<DWORD>(exit_code);
  report(SERVICE_STOPPED);
}

void StatusReporter::report(DWORD state, core::Duration wait_hint) {
  const bool pending = wait_hint > 0s;
  status_.dwCheckPoint = pending ? status_.dwCheckPoint + 1 : 0;
  status_.dwWaitHint = static_cast<DWORD>(wait_hint / 1ms);
  status_.dwCurrentState = state;
  status_.dwControlsAccepted = controls_accepted_in(state);
  send_(status_);
}

}  // namespace tidepool::service
