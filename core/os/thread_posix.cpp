#include "core/os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <system_error>

namespace tidepool::os {
namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

struct Thread::Native {
  std::function<void()> body;
  pthread_t thread{};
};

Thread::Thread(std::function<void()> body) : native_(new Native{std::move(body)}) {
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  if (const int error = pthread_create(&native_->thread, nullptr, run, &native_->body)) {
    throw std::system_error(error, std::generic_category(), "cannot create a thread");
  }
}

Thread::~Thread() { pthread_join(native_->thread, nullptr); }

double Thread::cpu_seconds() const {
  clockid_t clock{};
  return pthread_getcpuclockid(native_->thread, &clock) == 0 ? read_clock(clock) : 0;
}

void name_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

// On Linux a nice value belongs to one thread, and the programs it starts inherit it.
void lower_thread_priority() { setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), 19); }

void RaisedPriority::set(bool /*raised*/) {}

void pause_in_spin() { sched_yield(); }

double thread_cpu_seconds() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace tidepool::os
