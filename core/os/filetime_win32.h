#pragma once

#include <windows.h>

namespace tidepool::os {

// For a FILETIME that holds a length of time, in steps of 100 ns.
inline double to_seconds(const FILETIME& time) {
  return (time.dwHighDateTime * 4294967296.0 + time.dwLowDateTime) / 1e7;
}

}  // namespace tidepool::os
