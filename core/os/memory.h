#pragma once

#include <cstddef>

namespace tidepool::os {

// Untouched memory straight from the system. It costs address space, and on Windows commit charge.
class MemoryBlock {
 public:
  // Empty if the system refuses.
  explicit MemoryBlock(std::size_t size);
  MemoryBlock(const MemoryBlock&) = delete;
  MemoryBlock& operator=(const MemoryBlock&) = delete;
  ~MemoryBlock();

  explicit operator bool() const { return start_ != nullptr; }

 private:
  [[maybe_unused]] const std::size_t size_;
  void* start_;
};

// From now on, a large block goes back to the system as soon as it is freed. Otherwise each
// worker's part of the heap stays as large as the largest replies that it has made.
void keep_large_blocks_off_the_heap();

// Gives the heap's free pages back to the system. It can take tens of milliseconds.
void return_free_memory();

}  // namespace tidepool::os
