#pragma once

#include <functional>
#include <memory>

namespace tidepool::os {

// A native thread, joined when destroyed.
class Thread {
 public:
  // Throws std::system_error if the system will not create one.
  explicit Thread(std::function<void()> body);
  ~Thread();

  // Processor time so far; zero once the thread has ended, on some systems.
  double cpu_seconds() const;

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

// These act on the calling thread.
void name_thread(const char* name);
void lower_thread_priority();

// For a thread of normal priority while others wait on it, so that workers who compute cannot keep
// it from running. Linux favours a thread that mostly sleeps without being asked.
class RaisedPriority {
 public:
  RaisedPriority() { set(true); }
  RaisedPriority(const RaisedPriority&) = delete;
  RaisedPriority& operator=(const RaisedPriority&) = delete;
  ~RaisedPriority() { set(false); }

 private:
  static void set(bool raised);
};

// One turn of a short spin. On Windows it keeps the core: a yield there can last a time slice.
void pause_in_spin();

double thread_cpu_seconds();

}  // namespace tidepool::os
