#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace tidepool::os {

// Tells one file from another, and one state of a file from the next, without reading it.
struct FileStamp {
  std::array<std::uint64_t, 2> identity;  // The volume, and the file's number on it.
  std::uint64_t size;
  // Of the last write, which a program may set back, and of the last change of any kind.
  std::array<std::int64_t, 2> times;

  bool operator==(const FileStamp&) const = default;
};

// Follows links, and never stands in a writer's way. Nothing if there is no such file.
std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

// Of a descriptor, or on Windows of a HANDLE. Nothing for a Windows device.
std::optional<FileStamp> stamp_of_open(std::intptr_t file);

}  // namespace tidepool::os
