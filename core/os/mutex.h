#pragma once

#include <cstddef>
#include <mutex>

namespace tidepool::os {

// An SRW lock on Windows, where MinGW's std::mutex is emulated; a pthread mutex elsewhere.
class Mutex {
 public:
  Mutex();
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  void lock();
  void unlock();

 private:
  alignas(std::max_align_t) std::byte native_[48];
};

using Lock = std::unique_lock<Mutex>;

}  // namespace tidepool::os
