#pragma once

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace tidepool::core {

// Asserts, in every build, that an object is used by one thread only: the first that checks it.
class ThreadOwner {
 public:
  // Threads that take turns at one role count as one thread while they are in this scope.
  class Role {
   public:
    explicit Role(const void* role) : before_(std::exchange(current_role(), role)) {}
    Role(const Role&) = delete;
    Role& operator=(const Role&) = delete;
    ~Role() { current_role() = before_; }

   private:
    const void* const before_;
  };

  void check() const {
    const void* const& role = current_role();
    const void* const caller = role ? role : static_cast<const void*>(&role);
    if (owner_ == caller) return;
    if (owner_) {
      std::fputs("tidepool: an object was used by a thread that does not own it\n", stderr);
      std::abort();
    }
    owner_ = caller;
  }

 private:
  static const void*& current_role() {
    thread_local const void* role = nullptr;
    return role;
  }

  mutable const void* owner_ = nullptr;
};

}  // namespace tidepool::core
