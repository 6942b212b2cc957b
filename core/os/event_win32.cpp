#include "core/os/event.h"

#include <windows.h>

#include <algorithm>

namespace tidepool::os {

void Event::wake(void* address) { WakeByAddressSingle(address); }

void Event::sleep_while_waiting(core::Instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - core::Clock::now());
  std::uint32_t waiting = kWaiting;
  WaitOnAddress(&state_, &waiting, sizeof waiting,
                static_cast<DWORD>(std::clamp<long long>(left.count(), 0, INFINITE)));
}

}  // namespace tidepool::os
