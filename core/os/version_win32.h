#pragma once

#include <windows.h>

namespace tidepool::os {

// A function that older systems, or MinGW's import libraries, lack. Null if it is not there.
template <typename Function>
Function* find_function(const wchar_t* loaded_library, const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(loaded_library), name)));
}

// Such as 20348 for Server 2022. GetVersionEx would answer by the program's manifest.
inline DWORD windows_build() {
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  find_function<LONG WINAPI(OSVERSIONINFOW*)>(L"ntdll.dll", "RtlGetVersion")(&version);
  return version.dwBuildNumber;
}

}  // namespace tidepool::os
