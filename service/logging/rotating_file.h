#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "service/logging/append_file.h"

namespace tidepool::service {

struct Rotation {
  std::uint64_t max_bytes;
  std::size_t max_archives;
};

// A log and its archives, name.1.log being the newest. On Windows a reader can forbid renaming any
// of them; the log then grows past its limit, and rotates at the first write after the reader
// leaves. Only ordinary files are renamed or deleted, so a log that is a link or a device never
// rotates. One thread at a time may append.
class RotatingFile {
 public:
  // If another process is writing to `wanted`, takes the first free of name-2.log, name-3.log, ...
  // Throws std::runtime_error, naming the file.
  explicit RotatingFile(const std::filesystem::path& wanted);

  const std::filesystem::path& path() const { return path_; }

  // Each line carries its own line end. Returns how many, from the first, were written whole.
  std::size_t append(std::span<const std::string> lines, const Rotation& rotation);

 private:
  std::unique_ptr<AppendFile> claim() const;
  bool is_at_its_path() const;
  void reopen();
  bool rotate(std::size_t max_archives);
  bool settle_archives(std::size_t max_archives) const;
  std::size_t write(std::span<const std::string> lines);

  std::filesystem::path path_;  // Fixed once constructed.
  std::unique_ptr<AppendFile> file_;
  bool mid_line_ = false;  // A failed write left part of a line.
};

}  // namespace tidepool::service
