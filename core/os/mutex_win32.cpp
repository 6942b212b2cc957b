#include "core/os/mutex.h"

#include <windows.h>

#include <new>

namespace tidepool::os {

Mutex::Mutex() { InitializeSRWLock(new (native_) SRWLOCK); }

void Mutex::lock() { AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(native_)); }

void Mutex::unlock() { ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(native_)); }

}  // namespace tidepool::os
