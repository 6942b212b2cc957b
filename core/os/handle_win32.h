#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <system_error>

namespace tidepool::os {

struct HandleCloser {
  void operator()(HANDLE handle) const {
    const DWORD error = GetLastError();
    if (handle != INVALID_HANDLE_VALUE) CloseHandle(handle);
    SetLastError(error);
  }
};

using Handle = std::unique_ptr<void, HandleCloser>;

// `action` reads "cannot open x"; the system's own text for the code follows it.
inline std::system_error win32_error(const std::string& action, DWORD code = GetLastError()) {
  return {static_cast<int>(code), std::system_category(), action};
}

}  // namespace tidepool::os
