#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "core/os/file_stamp.h"

namespace tidepool::service {

// A file that this object alone appends to. Others may read, rename or delete it, and child
// processes do not inherit it.
class AppendFile {
 public:
  // Null if another writer has the file. Throws std::system_error if it cannot be opened.
  static std::unique_ptr<AppendFile> claim(const std::filesystem::path& path);

  virtual ~AppendFile() = default;

  // How many bytes were written: fewer than all if the disk is full or failing.
  virtual std::size_t write(std::string_view bytes) = 0;

  // Nothing for a device or a pipe.
  virtual std::optional<std::uint64_t> size() const = 0;

  virtual std::optional<os::FileStamp> stamp() const = 0;
};

}  // namespace tidepool::service
