#include "core/os/memory.h"

#include <windows.h>

#include <bit>

namespace tidepool::os {

MemoryBlock::MemoryBlock(std::size_t size)
    : size_(size), start_(VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)) {}

MemoryBlock::~MemoryBlock() {
  if (start_) VirtualFree(start_, 0, MEM_RELEASE);
}

void keep_large_blocks_off_the_heap() {}  // The system's heap does so itself.

void return_free_memory() {
  // HeapOptimizeResources and its argument, which MinGW's headers lack. Null means every heap.
  const auto optimize_resources = std::bit_cast<HEAP_INFORMATION_CLASS>(3);
  struct {
    DWORD version = 1;
    DWORD flags = 0;
  } request;
  HeapSetInformation(nullptr, optimize_resources, &request, sizeof request);
}

}  // namespace tidepool::os
