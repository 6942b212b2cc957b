#include <algorithm>

#include "core/os/file.h"
#include "core/os/handle_win32.h"

namespace tidepool::os {
namespace {

constexpr std::size_t kLargestTransfer = 1 << 30;

[[noreturn]] void fail_with_last_error() {
  throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
}

OVERLAPPED at_offset(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

}  // namespace

struct File::Native {
  Handle file;
  std::uint64_t appended = 0;
};

File::File(const std::filesystem::path& path, Mode mode) : native_(std::make_unique<Native>()) {
  // A sync needs the right to write, which a file that is marked read-only gives to nobody.
  if (mode == Mode::sync) SetFileAttributesW(path.c_str(), FILE_ATTRIBUTE_NORMAL);
  native_->file.reset(CreateFileW(
      path.c_str(), mode == Mode::read ? GENERIC_READ : GENERIC_READ | GENERIC_WRITE,
      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
      mode == Mode::create ? CREATE_ALWAYS : OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (native_->file.get() == INVALID_HANDLE_VALUE) fail_with_last_error();
}

File::~File() = default;

std::uint64_t File::size() const {
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(native_->file.get(), &size)) fail_with_last_error();
  return static_cast<std::uint64_t>(size.QuadPart);
}

std::string File::read(std::uint64_t offset, std::size_t most) const {
  std::string bytes(most, '\0');
  std::size_t done = 0;
  while (done < most) {
    OVERLAPPED place = at_offset(offset + done);
    const auto wanted = static_cast<DWORD>(std::min(most - done, kLargestTransfer));
    DWORD count = 0;
    if (!ReadFile(native_->file.get(), &bytes[done], wanted, &count, &place) &&
        GetLastError() != ERROR_HANDLE_EOF) {
      fail_with_last_error();
    }
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    OVERLAPPED place = at_offset(native_->appended);
    const auto size = static_cast<DWORD>(std::min(bytes.size(), kLargestTransfer));
    DWORD count = 0;
    if (!WriteFile(native_->file.get(), bytes.data(), size, &count, &place)) fail_with_last_error();
    native_->appended += count;
    bytes.remove_prefix(count);
  }
}

void File::sync() {
  if (!FlushFileBuffers(native_->file.get())) fail_with_last_error();
}

void sync_folder(const std::filesystem::path& /*folder*/) {}

bool is_link(const std::filesystem::path& path) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
}

bool remove_entry(const std::filesystem::path& path) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return GetLastError() != ERROR_ACCESS_DENIED;
  if (attributes & FILE_ATTRIBUTE_READONLY) SetFileAttributesW(path.c_str(), FILE_ATTRIBUTE_NORMAL);
  const bool is_folder = (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return (is_folder ? RemoveDirectoryW(path.c_str()) : DeleteFileW(path.c_str())) != 0;
}

}  // namespace tidepool::os
