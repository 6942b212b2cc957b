#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <type_traits>

namespace tidepool::service {

// A key under HKLM\SYSTEM\CurrentControlSet\Services. It need not exist to be read.
class ServicesKey {
 public:
  explicit ServicesKey(const std::string& subkey);

  // These throw.
  void create(PSECURITY_DESCRIPTOR security) const;  // One that exists gets this DACL too.
  void remove() const;
  void set_text(const wchar_t* name, const std::string& value, DWORD type = REG_SZ) const;
  void set_number(const wchar_t* name, DWORD value) const;

  // Empty or zero for a value that is not there.
  std::string text(const wchar_t* name) const;
  DWORD number(const wchar_t* name) const;

 private:
  struct Closer {
    void operator()(HKEY key) const { RegCloseKey(key); }
  };
  using Handle = std::unique_ptr<std::remove_pointer_t<HKEY>, Closer>;

  Handle open_or_create(REGSAM access) const;
  void set(const wchar_t* name, DWORD type, const void* data, std::size_t size) const;
  void check(LSTATUS status) const;

  const std::wstring path_;
};

}  // namespace tidepool::service
