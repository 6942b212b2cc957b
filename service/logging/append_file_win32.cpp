#include <utility>

#include "core/os/handle_win32.h"
#include "service/logging/append_file.h"

namespace tidepool::service {
namespace {

class Win32File final : public AppendFile {
 public:
  explicit Win32File(os::Handle handle) : handle_(std::move(handle)) {}

  std::size_t write(std::string_view bytes) override {
    DWORD done = 0;
    WriteFile(handle_.get(), bytes.data(), static_cast<DWORD>(bytes.size()), &done, nullptr);
    return done;
  }

  std::optional<std::uint64_t> size() const override {
    LARGE_INTEGER size{};
    if (GetFileType(handle_.get()) != FILE_TYPE_DISK || !GetFileSizeEx(handle_.get(), &size)) {
      return std::nullopt;
    }
    return size.QuadPart;
  }

  std::optional<os::FileStamp> stamp() const override {
    return os::stamp_of_open(reinterpret_cast<std::intptr_t>(handle_.get()));
  }

 private:
  const os::Handle handle_;
};

}  // namespace

std::unique_ptr<AppendFile> AppendFile::claim(const std::filesystem::path& path) {
  // Withholding FILE_SHARE_WRITE is the lock. FILE_SHARE_DELETE lets us rename the file while open.
  os::Handle handle(CreateFileW(path.c_str(), FILE_APPEND_DATA | FILE_READ_ATTRIBUTES | SYNCHRONIZE,
                                FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr, OPEN_ALWAYS,
                                FILE_ATTRIBUTE_NORMAL, nullptr));
  if (handle.get() != INVALID_HANDLE_VALUE) return std::make_unique<Win32File>(std::move(handle));
  if (GetLastError() == ERROR_SHARING_VIOLATION) return nullptr;
  throw os::win32_error("cannot open the log");
}

}  // namespace tidepool::service
