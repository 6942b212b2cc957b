#pragma once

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

// One line of standard input, which a console does not show as it is typed.
std::string read_password();

}  // namespace tidepool::service
