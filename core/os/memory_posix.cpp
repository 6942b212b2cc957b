#include "core/os/memory.h"

#include <malloc.h>
#include <sys/mman.h>

namespace tidepool::os {

MemoryBlock::MemoryBlock(std::size_t size)
    : size_(size),
      start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (start_ == MAP_FAILED) start_ = nullptr;
}

MemoryBlock::~MemoryBlock() {
  if (start_) munmap(start_, size_);
}

void keep_large_blocks_off_the_heap() {
  constexpr int kLargeBlock = 512 << 10;
  mallopt(M_MMAP_THRESHOLD, kLargeBlock);
  // Setting that also freezes this threshold, at a default so low that it slows smaller blocks.
  mallopt(M_TRIM_THRESHOLD, 4 * kLargeBlock);
}

void return_free_memory() { malloc_trim(0); }

}  // namespace tidepool::os
