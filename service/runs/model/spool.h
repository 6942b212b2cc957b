#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/mutex.h"
#include "service/runs/model/run_folder.h"

namespace tidepool::os {
class File;
}

namespace tidepool::service {

// A run's input or output: in memory while it is small, and then in a file. One thread at a time
// appends, while any number read, each from an offset of its own.
class Spool {
 public:
  static constexpr std::size_t kSmallBytes = 1 << 20;

  // Where it goes once it is not small.
  struct Overflow {
    std::shared_ptr<RunFolder> folder;
    std::string name;
    std::uint64_t most_in_memory = 0;  // If the disk will not have it.
  };

  explicit Spool(std::string bytes = {}) : memory_(std::move(bytes)), size_(memory_.size()) {}
  explicit Spool(Overflow overflow) : overflow_(std::move(overflow)) {}

  // Throws SpoolError.
  static std::shared_ptr<Spool> open(const std::filesystem::path& file);

  std::uint64_t size() const;
  bool is_in_memory() const;

  // Why it is in memory though it is not small.
  std::string problem() const;

  // Blocks unless it is in memory. Throws SpoolError.
  std::string read(std::uint64_t offset, std::size_t most) const;

  // Never blocks.
  std::optional<std::string> read_from_memory(std::uint64_t offset, std::size_t most) const;

  // May block. Throws SpoolError.
  void append(std::string_view bytes);

  // What is appended from now on is dropped.
  void close();

 private:
  void append_to_file(std::string_view bytes);
  void return_to_memory(const SpoolError& why);
  std::shared_ptr<os::File> file() const;

  const Overflow overflow_;

  mutable os::Mutex mutex_;  // Never held while the disk is used.
  std::string memory_ TIDEPOOL_GUARDED_BY(mutex_);
  std::shared_ptr<os::File> file_ TIDEPOOL_GUARDED_BY(mutex_);
  std::uint64_t size_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  std::optional<SpoolError> problem_ TIDEPOOL_GUARDED_BY(mutex_);
  bool is_closed_ TIDEPOOL_GUARDED_BY(mutex_) = false;
};

}  // namespace tidepool::service
