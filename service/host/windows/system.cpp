#include "service/host/windows/system.h"

#include <shellapi.h>
#include <shlobj.h>

#include <algorithm>
#include <stdexcept>

#include "core/os/handle_win32.h"
#include "core/os/wide_win32.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

std::filesystem::path known_folder(int id) {
  wchar_t path[MAX_PATH];
  const HRESULT result = SHGetFolderPathW(nullptr, id, nullptr, SHGFP_TYPE_CURRENT, path);
  if (result != S_OK) fail("cannot find a system folder", static_cast<DWORD>(result));
  return path;
}

}  // namespace

void fail(const std::string& action, DWORD code) {
  if (code == ERROR_ACCESS_DENIED) {
    throw std::runtime_error(action +
                             ": access is denied; this command needs an elevated prompt (Run as "
                             "administrator)");
  }
  throw os::win32_error(action, code);
}

std::filesystem::path program_data_folder() { return known_folder(CSIDL_COMMON_APPDATA); }

std::filesystem::path system_folder() { return known_folder(CSIDL_SYSTEM); }

bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const auto folded = [](const auto& one) { return core::to_lower(core::to_utf8(one / "")); };
  return folded(path).starts_with(folded(folder));
}

bool is_in_program_files(const std::filesystem::path& file) {
  return is_inside(file, known_folder(CSIDL_PROGRAM_FILES));
}

std::vector<std::string> split_command_line(const wchar_t* line) {
  int count = 0;
  const Local<wchar_t*> words(CommandLineToArgvW(line, &count));
  if (!words) fail("cannot read the command line");
  std::vector<std::string> result(count);
  std::transform(words.get(), words.get() + count, result.begin(), os::narrow);
  return result;
}

}  // namespace tidepool::service
