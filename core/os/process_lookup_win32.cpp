#include <cstdlib>
#include <sstream>

#include "core/os/process.h"
#include "core/text.h"

namespace tidepool::os {
namespace {

// Only these two kinds: Windows would hand a batch file to cmd.exe, which has its own quoting.
std::optional<std::filesystem::path> as_program(std::filesystem::path file) {
  const std::string extension = core::to_lower(core::to_utf8(file.extension()));
  if (extension != ".exe" && extension != ".com") file += L".exe";
  std::error_code unreadable;
  if (!file.has_root_directory() || !is_regular_file(file, unreadable)) return std::nullopt;
  return file.make_preferred();
}

}  // namespace

std::optional<std::filesystem::path> find_program(const std::filesystem::path& name) {
  if (name.has_parent_path()) return as_program(name);
  const wchar_t* path = _wgetenv(L"PATH");
  std::wistringstream folders(path ? path : L"");
  for (std::wstring folder; std::getline(folders, folder, L';');) {
    std::erase(folder, L'"');
    if (auto program = as_program(folder / name)) return program;
  }
  return std::nullopt;
}

std::string_view powershell_name() { return "powershell.exe"; }

}  // namespace tidepool::os
