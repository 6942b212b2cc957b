#pragma once

#include <windows.h>

#include <array>
#include <string>

namespace tidepool::service {

// Who a service runs as.
struct Account {
  static Account virtual_for(const std::string& service);

  // From what an administrator would type: LocalService, .\bob, DOMAIN\robot$.
  static Account named(const std::string& name);

  // An ordinary account cannot start a service without "Log on as a service". Throws UsageError if
  // there is no such account.
  void allow_service_logon() const;

  // A managed account's name ends in "$", and Windows keeps its password.
  bool needs_password() const { return !built_in && !name.ends_with('$'); }

  std::string name;       // As the service manager wants it.
  bool built_in = false;  // Windows logs it on without a password or a right.
};

using SidBuffer = std::array<DWORD, SECURITY_MAX_SID_SIZE / sizeof(DWORD)>;

// For an account as the service manager names it. If false, GetLastError() says why.
bool look_up_sid(const std::string& account, SidBuffer& sid);

// One line of standard input, which a console does not show as it is typed.
std::string read_password();

}  // namespace tidepool::service
