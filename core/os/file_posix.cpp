#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/os/file.h"
#include "core/os/process_descriptor_posix.h"

namespace tidepool::os {
namespace {

template <typename Call>
auto unless_failed(Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw std::system_error(errno, std::generic_category());
  }
}

}  // namespace

struct File::Native {
  Descriptor file;
};

File::File(const std::filesystem::path& path, Mode mode) : native_(std::make_unique<Native>()) {
  // Without O_NONBLOCK, a pipe in the file's place would hold this thread for ever.
  const int flags = (mode == Mode::create ? O_RDWR | O_CREAT | O_TRUNC | O_APPEND : O_RDONLY) |
                    O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  native_->file.reset(unless_failed([&] { return open(path.c_str(), flags, 0600); }));
}

File::~File() = default;

std::uint64_t File::size() const {
  struct stat status {};
  unless_failed([&] { return fstat(native_->file.get(), &status); });
  return static_cast<std::uint64_t>(status.st_size);
}

std::string File::read(std::uint64_t offset, std::size_t most) const {
  std::string bytes(most, '\0');
  std::size_t done = 0;
  while (done < most) {
    const auto count = unless_failed([&] {
      return pread(native_->file.get(), &bytes[done], most - done,
                   static_cast<off_t>(offset + done));
    });
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(static_cast<std::size_t>(
        unless_failed([&] { return write(native_->file.get(), bytes.data(), bytes.size()); })));
  }
}

void File::sync() {
  unless_failed([&] { return fsync(native_->file.get()); });
}

void sync_folder(const std::filesystem::path& folder) {
  File(folder / ".", File::Mode::sync).sync();
}

bool is_link(const std::filesystem::path& path) {
  std::error_code missing;
  return std::filesystem::is_symlink(path, missing);
}

bool remove_entry(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  return !error;
}

}  // namespace tidepool::os
