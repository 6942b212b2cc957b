#pragma once

#include <windows.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "service/host/windows/account.h"
#include "service/host/windows/registration.h"

namespace tidepool::service {

// One of this program's services, as the service manager holds it. Failures throw.
class InstalledService {
 public:
  // Asks for `access` and the right to query, and no more, so that looking needs no elevation.
  // Refuses a service that some other kind of program runs.
  InstalledService(const std::string& name, DWORD access);

  static InstalledService create(const ServiceLaunch& launch, const Account& account,
                                 const std::optional<std::string>& password);
  static bool exists(const std::string& name);

  // Throws the usual advice unless this process may create services.
  static void require_elevation();

  const ServiceLaunch& launch() const { return launch_; }
  const std::string& account() const { return account_; }
  std::filesystem::path config() const;

  SERVICE_STATUS_PROCESS status() const;

  // Waits out a pending state for as long as the service shows progress.
  SERVICE_STATUS_PROCESS settle() const;

  DWORD start() const;              // These two return the error code,
  DWORD control(DWORD code) const;  // since its meaning depends on the state.

  // Writes the command line, properly quoted, and the policy.
  void configure() const;

  // For an account that needs no password.
  void set_account(const Account& account) const;

  // It goes once it has stopped and every handle to it is closed.
  void mark_for_deletion() const;

 private:
  struct Closer {
    void operator()(SC_HANDLE handle) const {
      const DWORD error = GetLastError();
      CloseServiceHandle(handle);
      SetLastError(error);
    }
  };
  using Handle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, Closer>;

  InstalledService(const std::string& name, Handle handle);

  static Handle open_manager(DWORD access);
  static Handle try_open(const std::string& name, DWORD access);

  Handle handle_;
  ServiceLaunch launch_;
  std::string account_;
};

}  // namespace tidepool::service
