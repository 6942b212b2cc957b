#include "core/os/memory_reserve.h"

#include <atomic>
#include <new>
#include <optional>

#include "core/os/memory.h"
#include "core/os/mutex.h"

namespace tidepool::os {
namespace {

constexpr std::size_t kReserveBytes = 32 << 20;

// A thread can take 72 MiB of address space on Linux: its stack, and a heap of its own.
constexpr std::size_t kLeftByThreads = 128 << 20;

struct Reserve {
  std::atomic<bool> spent{false};
  Mutex mutex;
  std::optional<MemoryBlock> block TIDEPOOL_GUARDED_BY(mutex);
};

// Never destroyed: other threads may allocate while the process exits.
Reserve& the_reserve() {
  static auto* const instance = new Reserve;
  return *instance;
}

void spend_reserve() {
  Reserve& reserve = the_reserve();
  const Lock lock(reserve.mutex);
  if (reserve.spent.exchange(true)) throw std::bad_alloc();
  reserve.block.reset();
}

bool take_reserve(Reserve& reserve) {
  const Lock lock(reserve.mutex);
  // Only with as much again to spare, or taking it would make the next allocation fail.
  const bool has_room = static_cast<bool>(MemoryBlock(2 * kReserveBytes));
  if (has_room && !reserve.block) reserve.block.emplace(kReserveBytes);
  if (has_room) reserve.spent = false;
  return has_room;
}

}  // namespace

void keep_memory_reserve() {
  take_reserve(the_reserve());
  std::set_new_handler(spend_reserve);
}

bool is_out_of_memory() {
  Reserve& reserve = the_reserve();
  return reserve.spent.load(std::memory_order_relaxed) && !take_reserve(reserve);
}

bool has_memory_for_a_thread() { return static_cast<bool>(MemoryBlock(kLeftByThreads)); }

}  // namespace tidepool::os
