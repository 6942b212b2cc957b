#include <sys/stat.h>

#include "core/os/file_stamp.h"

namespace tidepool::os {
namespace {

std::int64_t nanoseconds(const timespec& time) {
  // Unsigned, since a file's time may be centuries away.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
                                   time.tv_nsec);
}

FileStamp stamp_from(const struct stat& status) {
  return {{status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(status.st_size),
          {nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)}};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return stamp_from(status);
}

std::optional<FileStamp> stamp_of_open(std::intptr_t file) {
  struct stat status {};
  if (fstat(static_cast<int>(file), &status) != 0) return std::nullopt;
  return stamp_from(status);
}

}  // namespace tidepool::os
