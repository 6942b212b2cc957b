// Selecting text in a console blocks every write to it, and there is no way to ask first. So the
// writing is left to a thread of the system's pool, which nothing ever has to join.

#include <windows.h>

#include <utility>

#include "core/os/event.h"
#include "core/os/mutex.h"
#include "service/logging/console.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxPendingBytes = 256 << 10;

struct Backlog {
  os::Event drained;
  os::Mutex mutex;
  std::string pending;
  bool writing = false;
};

// Never destroyed: the pool's thread may still be blocked when the process exits.
Backlog& backlog() {
  static auto* const instance = new Backlog;
  return *instance;
}

void CALLBACK drain(PTP_CALLBACK_INSTANCE /*instance*/, void* /*context*/) {
  os::Lock lock(backlog().mutex);
  while (!backlog().pending.empty()) {
    const std::string bytes = std::exchange(backlog().pending, {});
    lock.unlock();
    DWORD written = 0;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes.data(), static_cast<DWORD>(bytes.size()),
              &written, nullptr);
    lock.lock();
  }
  backlog().writing = false;
  backlog().drained.set();
}

}  // namespace

void copy_to_console(std::span<const std::string> lines) {
  os::Lock lock(backlog().mutex);
  for (const std::string& line : lines) {
    if (backlog().pending.size() < kMaxPendingBytes) backlog().pending += line;
  }
  if (backlog().writing) return;
  backlog().writing = TrySubmitThreadpoolCallback(&drain, nullptr, nullptr) != FALSE;

  // Waiting keeps the last lines from being lost at exit.
  for (const auto deadline = core::Clock::now() + 100ms; backlog().writing; lock.lock()) {
    lock.unlock();
    if (!backlog().drained.wait_until(deadline)) return;
  }
}

}  // namespace tidepool::service
