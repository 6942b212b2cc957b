#pragma once

#include <cstdio>
#include <cstdlib>

namespace tidepool::core {

// Asserts, in every build, that an object is used by one thread only: the first that checks it.
class ThreadOwner {
 public:
  void check() const {
    thread_local const char this_thread = 0;
    if (owner_ == &this_thread) return;
    if (owner_) {
      std::fputs("tidepool: an object was used by a thread that does not own it\n", stderr);
      std::abort();
    }
    owner_ = &this_thread;
  }

 private:
  mutable const char* owner_ = nullptr;
};

}  // namespace tidepool::core
