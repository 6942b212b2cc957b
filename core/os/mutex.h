#pragma once

#include <cstddef>

// Clang checks that a member is touched, or a function called, only with the named mutex held.
#ifdef __clang__
#define TIDEPOOL_ANALYSIS(attribute) __attribute__((attribute))
#else
#define TIDEPOOL_ANALYSIS(attribute)
#endif
#define TIDEPOOL_GUARDED_BY(mutex) TIDEPOOL_ANALYSIS(guarded_by(mutex))
#define TIDEPOOL_REQUIRES(mutex) TIDEPOOL_ANALYSIS(requires_capability(mutex))
#define TIDEPOOL_EXCLUDES(mutex) TIDEPOOL_ANALYSIS(locks_excluded(mutex))

namespace tidepool::os {

// An SRW lock on Windows, where MinGW's std::mutex is emulated; a pthread mutex elsewhere.
class TIDEPOOL_ANALYSIS(capability("mutex")) Mutex {
 public:
  Mutex();
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

 private:
  friend class Lock;

  void lock();
  void unlock();

  alignas(std::max_align_t) std::byte native_[48];
};

class TIDEPOOL_ANALYSIS(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) TIDEPOOL_ANALYSIS(acquire_capability(mutex)) : mutex_(mutex) {
    mutex_.lock();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() TIDEPOOL_ANALYSIS(release_capability()) {
    if (held_) mutex_.unlock();
  }

  void lock() TIDEPOOL_ANALYSIS(acquire_capability()) {
    mutex_.lock();
    held_ = true;
  }

  void unlock() TIDEPOOL_ANALYSIS(release_capability()) {
    held_ = false;
    mutex_.unlock();
  }

 private:
  Mutex& mutex_;
  bool held_ = true;
};

}  // namespace tidepool::os
