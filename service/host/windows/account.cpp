#include "service/host/windows/account.h"

#include <iostream>
#include <iterator>

#include "core/os/wide_win32.h"
#include "core/text.h"
#include "service/host/windows/system.h"
#include "service/program.h"

// This one needs windows.h first.
#include <ntsecapi.h>

namespace tidepool::service {

Account Account::virtual_for(const std::string& service) {
  return {"NT SERVICE\\" + service, true};
}

Account Account::named(const std::string& name) {
  if (core::trim(name).empty()) throw UsageError("--account needs an account name");
  std::string key = core::to_lower(name);
  std::erase(key, ' ');
  if (key.starts_with("ntservice\\")) return {name, true};
  if (key.starts_with("ntauthority\\")) key.erase(0, key.find('\\') + 1);
  if (key == "localsystem" || key == "system") return {"LocalSystem", true};
  if (key == "localservice") return {"NT AUTHORITY\\LocalService", true};
  if (key == "networkservice") return {"NT AUTHORITY\\NetworkService", true};
  return {name.find_first_of("\\@") == std::string::npos ? ".\\" + name : name, false};
}

// LookupAccountName does not take the service manager's prefix for a local account.
bool look_up_sid(const std::string& account, SidBuffer& sid) {
  const std::wstring name = os::widen(account.starts_with(".\\") ? account.substr(2) : account);
  wchar_t domain[256];
  DWORD sid_size = sizeof sid, domain_size = static_cast<DWORD>(std::size(domain));
  SID_NAME_USE kind = SidTypeUnknown;
  return LookupAccountNameW(nullptr, name.c_str(), sid.data(), &sid_size, domain, &domain_size,
                            &kind) != FALSE;
}

void Account::allow_service_logon() const {
  if (built_in) return;
  SidBuffer sid{};
  if (!look_up_sid(name, sid)) {
    if (GetLastError() != ERROR_NONE_MAPPED) fail("cannot look up the account " + name);
    throw UsageError("there is no account " + name + "; write a domain's as DOMAIN\\name");
  }

  const auto check = [&](NTSTATUS status) {
    if (status != 0) fail("cannot let " + name + " run services", LsaNtStatusToWinError(status));
  };
  LSA_OBJECT_ATTRIBUTES none{};
  LSA_HANDLE opened = nullptr;
  check(LsaOpenPolicy(nullptr, &none, POLICY_CREATE_ACCOUNT | POLICY_LOOKUP_NAMES, &opened));
  const std::unique_ptr<void, decltype(&LsaClose)> policy(opened, &LsaClose);
  wchar_t right_name[] = L"SeServiceLogonRight";
  LSA_UNICODE_STRING right{sizeof right_name - sizeof(wchar_t), sizeof right_name, right_name};
  check(LsaAddAccountRights(policy.get(), sid.data(), &right, 1));
}

std::string read_password() {
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  std::string line;
  if (DWORD mode = 0; GetConsoleMode(input, &mode)) {
    std::cerr << "password: ";
    wchar_t typed[512];
    DWORD count = 0;
    SetConsoleMode(input, mode & ~ENABLE_ECHO_INPUT);
    ReadConsoleW(input, typed, static_cast<DWORD>(std::size(typed)), &count, nullptr);
    SetConsoleMode(input, mode);
    std::cerr << '\n';
    line = os::narrow({typed, count});
  } else {
    std::getline(std::cin, line);
  }
  line = std::string(core::without_byte_order_mark(line));  // PowerShell's pipes may add one.
  line = line.substr(0, line.find_first_of("\r\n"));
  if (line.empty()) throw UsageError("--password-stdin found no password on standard input");
  return line;
}

}  // namespace tidepool::service
