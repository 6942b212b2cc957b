#include "service/host/windows/installed_service.h"

#include <stdexcept>
#include <utility>
#include <vector>

#include "core/format.h"
#include "core/os/wide_win32.h"
#include "core/time.h"
#include "service/host/windows/data_folder.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

constexpr DWORD kPollMilliseconds = 25;
constexpr DWORD kMaxConfigBytes = 8 << 10;  // QueryServiceConfig's documented limit.

bool is_pending(DWORD state) {
  return state != SERVICE_STOPPED && state != SERVICE_RUNNING && state != SERVICE_PAUSED;
}

}  // namespace

InstalledService::InstalledService(const std::string& name, DWORD access)
    : InstalledService(name, [&] {
        Handle handle = try_open(name, access | SERVICE_QUERY_STATUS | SERVICE_QUERY_CONFIG);
        if (handle) return handle;
        if (GetLastError() != ERROR_SERVICE_DOES_NOT_EXIST) fail("cannot open the service " + name);
        throw std::runtime_error("the service " + name +
                                 " is not installed; use install, or give its --name");
      }()) {}

InstalledService::InstalledService(const std::string& name, Handle handle)
    : handle_(std::move(handle)) {
  std::vector<QUERY_SERVICE_CONFIGW> buffer(kMaxConfigBytes / sizeof(QUERY_SERVICE_CONFIGW) + 1);
  DWORD needed = 0;
  if (!QueryServiceConfigW(handle_.get(), buffer.data(), kMaxConfigBytes, &needed)) {
    fail("cannot read the settings of the service " + name);
  }
  const auto launch = ServiceLaunch::parse(buffer.front().lpBinaryPathName);
  if (!launch) throw std::runtime_error("the service " + name + " belongs to another program");
  launch_ = *launch;
  account_ = os::narrow(buffer.front().lpServiceStartName);
}

InstalledService::Handle InstalledService::open_manager(DWORD access) {
  Handle manager(OpenSCManagerW(nullptr, nullptr, access));
  if (!manager) fail("cannot open the service manager");
  return manager;
}

InstalledService::Handle InstalledService::try_open(const std::string& name, DWORD access) {
  const std::wstring wide = os::widen(name);
  return Handle(OpenServiceW(open_manager(SC_MANAGER_CONNECT).get(), wide.c_str(), access));
}

InstalledService InstalledService::create(const ServiceLaunch& launch, const Account& account,
                                          const std::optional<std::string>& password) {
  const std::wstring name = os::widen(launch.name), user = os::widen(account.name);
  const std::wstring command_line = launch.command_line(),
                     secret = os::widen(password.value_or(""));
  // A virtual or managed account needs a null password; an empty one is refused.
  Handle handle(CreateServiceW(
      open_manager(SC_MANAGER_CREATE_SERVICE).get(), name.c_str(), name.c_str(), SERVICE_ALL_ACCESS,
      SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL, command_line.c_str(),
      nullptr, nullptr, nullptr, user.c_str(), password ? secret.c_str() : nullptr));
  if (!handle) fail("cannot create the service " + launch.name);
  return {launch.name, std::move(handle)};
}

bool InstalledService::exists(const std::string& name) {
  return try_open(name, SERVICE_QUERY_STATUS) || GetLastError() != ERROR_SERVICE_DOES_NOT_EXIST;
}

void InstalledService::require_elevation() { open_manager(SC_MANAGER_CREATE_SERVICE); }

std::filesystem::path InstalledService::config() const {
  return launch_.config.value_or(DataFolder::of(launch_.name).config());
}

SERVICE_STATUS_PROCESS InstalledService::status() const {
  SERVICE_STATUS_PROCESS status{};
  DWORD needed = 0;
  if (!QueryServiceStatusEx(handle_.get(), SC_STATUS_PROCESS_INFO, reinterpret_cast<BYTE*>(&status),
                            sizeof status, &needed)) {
    fail("cannot read the state of the service " + launch_.name);
  }
  return status;
}

SERVICE_STATUS_PROCESS InstalledService::settle() const {
  SERVICE_STATUS_PROCESS now = status();
  for (core::Instant progressed = core::Clock::now(); is_pending(now.dwCurrentState);) {
    if (core::Clock::now() > progressed + std::chrono::milliseconds(now.dwWaitHint) + 30s) {
      throw std::runtime_error(fmt::format("the service {} (process {}) is not responding",
                                           launch_.name, now.dwProcessId));
    }
    Sleep(kPollMilliseconds);
    const SERVICE_STATUS_PROCESS before = std::exchange(now, status());
    if (now.dwCheckPoint != before.dwCheckPoint) progressed = core::Clock::now();
  }
  return now;
}

DWORD InstalledService::start() const {
  return StartServiceW(handle_.get(), 0, nullptr) ? NO_ERROR : GetLastError();
}

DWORD InstalledService::control(DWORD code) const {
  SERVICE_STATUS ignored{};
  return ControlService(handle_.get(), code, &ignored) ? NO_ERROR : GetLastError();
}

void InstalledService::configure() const {
  if (!ChangeServiceConfigW(handle_.get(), SERVICE_NO_CHANGE, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE,
                            launch_.command_line().c_str(), nullptr, nullptr, nullptr, nullptr,
                            nullptr, nullptr)) {
    fail("cannot set the command line of the service " + launch_.name);
  }
  apply_service_policy([&](DWORD level, void* setting) -> DWORD {
    return ChangeServiceConfig2W(handle_.get(), level, setting) ? NO_ERROR : GetLastError();
  });
}

void InstalledService::set_account(const Account& account) const {
  if (!ChangeServiceConfigW(handle_.get(), SERVICE_NO_CHANGE, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE,
                            nullptr, nullptr, nullptr, nullptr, os::widen(account.name).c_str(),
                            nullptr, nullptr)) {
    fail("cannot run the service " + launch_.name + " as " + account.name);
  }
}

void InstalledService::mark_for_deletion() const {
  if (!DeleteService(handle_.get()) && GetLastError() != ERROR_SERVICE_MARKED_FOR_DELETE) {
    fail("cannot delete the service " + launch_.name);
  }
}

}  // namespace tidepool::service
