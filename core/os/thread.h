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
void yield_thread();
double thread_cpu_seconds();

}  // namespace tidepool::os
