#include "core/os/file_stamp.h"
#include "core/os/handle_win32.h"

namespace tidepool::os {
namespace {

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

std::optional<FileStamp> stamp_from(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  FILE_BASIC_INFO times{};
  if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts) ||
      !GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times)) {
    return std::nullopt;
  }
  return FileStamp{{facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)},
                   joined(facts.nFileSizeHigh, facts.nFileSizeLow),
                   {times.LastWriteTime.QuadPart, times.ChangeTime.QuadPart}};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  // A handle to the attributes alone takes no part in the checks on sharing.
  const Handle file(CreateFileW(path.c_str(), FILE_READ_ATTRIBUTES,
                                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                OPEN_EXISTING, 0, nullptr));
  if (file.get() == INVALID_HANDLE_VALUE) return std::nullopt;
  return stamp_from(file.get());
}

std::optional<FileStamp> stamp_of_open(std::intptr_t file) {
  return stamp_from(reinterpret_cast<HANDLE>(file));
}

}  // namespace tidepool::os
