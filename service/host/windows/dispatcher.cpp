#include "service/host/windows/dispatcher.h"

#include <windows.h>

#include "core/os/event.h"
#include "core/os/version_win32.h"
#include "core/os/wide_win32.h"
#include "service/host/windows/control.h"
#include "service/host/windows/crash_report.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/service_session.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

// Soon after boot, an address in the config may still be on its way. Later it is just wrong.
core::Duration bind_patience() {
  return std::chrono::milliseconds(GetTickCount64()) < 3min ? 60s : 1s;
}

struct Launch {
  const Program& program;
  const ServeOptions options;
  SERVICE_STATUS_HANDLE status_handle = nullptr;
  os::Event finished;
  ServiceSession session{
      options.name, [this](SERVICE_STATUS status) { SetServiceStatus(status_handle, &status); },
      [this](EventId id, const std::string& text) { report_event(options.name, id, text); }};
};

// ServiceMain is given no context. Never freed, since a control can come until the process ends.
Launch* launch = nullptr;

DWORD WINAPI handle_control(DWORD code, DWORD /*event*/, void* /*data*/, void* /*context*/) {
  return launch->session.control(code);
}

// MinGW's headers lack QueryServiceDynamicInformation, and its SERVICE_START_REASON values.
ServiceSession::Start start_of(SERVICE_STATUS_HANDLE service) {
  constexpr DWORD kStartReasonLevel = 1, kRestartOnFailure = 0x8;
  using Query = BOOL WINAPI(SERVICE_STATUS_HANDLE, DWORD, void**);
  auto* const query = os::find_function<Query>(L"advapi32.dll", "QueryServiceDynamicInformation");
  void* reason = nullptr;
  const bool is_restart = query && query(service, kStartReasonLevel, &reason) &&
                          *static_cast<DWORD*>(reason) == kRestartOnFailure;
  LocalFree(reason);
  return is_restart ? ServiceSession::Start::after_failure : ServiceSession::Start::asked_for;
}

void WINAPI service_main(DWORD /*argc*/, wchar_t** /*argv*/) {
  launch->status_handle = RegisterServiceCtrlHandlerExW(os::widen(launch->options.name).c_str(),
                                                        &handle_control, nullptr);
  launch->session.run(
      [](Controls& controls, HostEvents& events) {
        serve(launch->program, launch->options, controls, events);
      },
      start_of(launch->status_handle));
  launch->finished.set();
}

}  // namespace

void run_as_service(const Program& program, const std::string& name,
                    const std::filesystem::path& config) {
  launch = new Launch{program,
                      {.name = name,
                       .config = config,
                       .bind_patience = bind_patience(),
                       .fallback_log = DataFolder::of(name).log(),
                       .store_advice = "to mend that, run as administrator: " +
                                       command_for(program, "repair", name)}};
  report_crashes_to([](const std::string& cause) { launch->session.report_failure(cause); });

  std::wstring wide_name = os::widen(name);
  const SERVICE_TABLE_ENTRYW table[] = {{wide_name.data(), &service_main}, {}};
  if (!StartServiceCtrlDispatcherW(table)) {
    if (GetLastError() != ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) fail("cannot run as a service");
    throw UsageError("only the service manager can use this command; try start or run");
  }
  // The dispatcher returns on STOPPED, while the server is still being taken down.
  launch->finished.wait_until(core::Clock::now() + 5s);
}

}  // namespace tidepool::service
