#include "core/os/thread.h"

#include <process.h>

#include <cerrno>
#include <cstring>

#include "core/os/filetime_win32.h"
#include "core/os/handle_win32.h"
#include "core/os/version_win32.h"

namespace tidepool::os {
namespace {

unsigned __stdcall run(void* function) {
  (*static_cast<std::function<void()>*>(function))();
  return 0;
}

double cpu_seconds_of(HANDLE thread) {
  FILETIME created{}, exited{}, kernel{}, user{};
  GetThreadTimes(thread, &created, &exited, &kernel, &user);
  return to_seconds(kernel) + to_seconds(user);
}

}  // namespace

struct Thread::Native {
  std::function<void()> body;
  Handle thread;
};

Thread::Thread(std::function<void()> body) : native_(new Native{std::move(body)}) {
  constexpr unsigned kStackBytes = 2 << 20;
  native_->thread.reset(reinterpret_cast<HANDLE>(_beginthreadex(
      nullptr, kStackBytes, run, &native_->body, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
  if (!native_->thread) {
    throw std::system_error(errno, std::generic_category(), "cannot create a thread");
  }
}

Thread::~Thread() { WaitForSingleObject(native_->thread.get(), INFINITE); }

double Thread::cpu_seconds() const { return cpu_seconds_of(native_->thread.get()); }

void name_thread(const char* name) {
  // Looked up at run time because Windows Server 2016 does not export it from kernel32.
  auto* const describe =
      find_function<HRESULT WINAPI(HANDLE, PCWSTR)>(L"kernelbase.dll", "SetThreadDescription");
  if (describe) describe(GetCurrentThread(), std::wstring(name, name + std::strlen(name)).c_str());
}

void lower_thread_priority() { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST); }

void RaisedPriority::set(bool raised) {
  SetThreadPriority(GetCurrentThread(),
                    raised ? THREAD_PRIORITY_ABOVE_NORMAL : THREAD_PRIORITY_NORMAL);
}

void pause_in_spin() {
  for (int turn = 0; turn < 16; ++turn) YieldProcessor();
}

double thread_cpu_seconds() { return cpu_seconds_of(GetCurrentThread()); }

}  // namespace tidepool::os
