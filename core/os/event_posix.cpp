#include "core/os/event.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tidepool::os {

void Event::wake(void* address) { syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, 1); }

void Event::sleep_while_waiting(core::Instant deadline) {
  const auto nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET_PRIVATE, kWaiting,
          deadline == core::Instant::max() ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

}  // namespace tidepool::os
