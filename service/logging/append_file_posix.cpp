#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "service/logging/append_file.h"

namespace tidepool::service {
namespace {

class PosixFile final : public AppendFile {
 public:
  // O_NONBLOCK makes a pipe with no reader an error instead of a hang; writes then block as usual.
  explicit PosixFile(const std::filesystem::path& path)
      : descriptor_(
            open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
    fcntl(descriptor_, F_SETFL, O_APPEND);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { close(descriptor_); }

  // A device may be shared, and a file system without locks must not prevent logging.
  bool take_lock() const {
    return !size() || flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

  std::size_t write(std::string_view bytes) override {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const ssize_t count = ::write(descriptor_, bytes.data() + done, bytes.size() - done);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  std::optional<std::uint64_t> size() const override {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
  }

  std::optional<os::FileStamp> stamp() const override { return os::stamp_of_open(descriptor_); }

 private:
  const int descriptor_;
};

}  // namespace

std::unique_ptr<AppendFile> AppendFile::claim(const std::filesystem::path& path) {
  auto file = std::make_unique<PosixFile>(path);
  if (!file->take_lock()) return nullptr;
  return file;
}

}  // namespace tidepool::service
