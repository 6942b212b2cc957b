#include "service/host/windows/registry.h"

#include <vector>

#include "core/os/wide_win32.h"
#include "service/host/windows/system.h"

namespace tidepool::service {

ServicesKey::ServicesKey(const std::string& subkey)
    : path_(os::widen(R"(SYSTEM\CurrentControlSet\Services\)" + subkey)) {}

void ServicesKey::create(PSECURITY_DESCRIPTOR security) const {
  check(
      RegSetKeySecurity(open_or_create(KEY_ALL_ACCESS).get(), DACL_SECURITY_INFORMATION, security));
}

void ServicesKey::remove() const {
  const LSTATUS status = RegDeleteKeyW(HKEY_LOCAL_MACHINE, path_.c_str());
  if (status != ERROR_FILE_NOT_FOUND) check(status);
}

void ServicesKey::set_text(const wchar_t* name, const std::string& value, DWORD type) const {
  const std::wstring wide = os::widen(value);
  set(name, type, wide.c_str(), (wide.size() + 1) * sizeof(wchar_t));
}

void ServicesKey::set_number(const wchar_t* name, DWORD value) const {
  set(name, REG_DWORD, &value, sizeof value);
}

std::string ServicesKey::text(const wchar_t* name) const {
  std::vector<wchar_t> value;
  LSTATUS status = ERROR_MORE_DATA;
  for (DWORD size = 1024; status == ERROR_MORE_DATA;) {
    value.resize(size / sizeof(wchar_t) + 1);
    status = RegGetValueW(HKEY_LOCAL_MACHINE, path_.c_str(), name, RRF_RT_REG_SZ, nullptr,
                          value.data(), &size);
  }
  return status == ERROR_SUCCESS ? os::narrow(value.data()) : "";
}

DWORD ServicesKey::number(const wchar_t* name) const {
  DWORD value = 0, size = sizeof value;
  RegGetValueW(HKEY_LOCAL_MACHINE, path_.c_str(), name, RRF_RT_REG_DWORD, nullptr, &value, &size);
  return value;
}

ServicesKey::Handle ServicesKey::open_or_create(REGSAM access) const {
  HKEY key = nullptr;
  check(RegCreateKeyExW(HKEY_LOCAL_MACHINE, path_.c_str(), 0, nullptr, 0, access, nullptr, &key,
                        nullptr));
  return Handle(key);
}

void ServicesKey::set(const wchar_t* name, DWORD type, const void* data, std::size_t size) const {
  check(RegSetValueExW(open_or_create(KEY_SET_VALUE).get(), name, 0, type,
                       static_cast<const BYTE*>(data), static_cast<DWORD>(size)));
}

void ServicesKey::check(LSTATUS status) const {
  if (status != ERROR_SUCCESS) fail("cannot change HKLM\\" + os::narrow(path_), status);
}

}  // namespace tidepool::service
