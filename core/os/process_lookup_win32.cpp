#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/os/handle_win32.h"
#include "core/os/process.h"
#include "core/text.h"

namespace tidepool::os {
namespace {

namespace fs = std::filesystem;
using Extensions = std::initializer_list<std::string_view>;

// The standard library cannot open an app execution alias, which a Python from the Store is.
bool is_file(const fs::path& path) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

// A name that has none of the extensions is tried with each.
std::optional<fs::path> with_extension(const fs::path& name, Extensions extensions) {
  const std::string own = core::to_lower(core::to_utf8(name.extension()));
  const bool has_one = std::ranges::count(extensions, own) > 0;
  for (const std::string_view extension : extensions) {
    fs::path file = name;
    if (!has_one) file += extension;
    if (file.has_root_directory() && is_file(file)) return file.make_preferred();
  }
  return std::nullopt;
}

std::optional<fs::path> find(const fs::path& name, Extensions extensions) {
  if (name.has_parent_path()) return with_extension(name, extensions);
  const wchar_t* path = _wgetenv(L"PATH");
  std::wistringstream folders(path ? path : L"");
  for (std::wstring folder; std::getline(folders, folder, L';');) {
    std::erase(folder, L'"');
    if (auto file = with_extension(folder / name, extensions)) return file;
  }
  return std::nullopt;
}

}  // namespace

// Only these two kinds: Windows would hand a batch file to cmd.exe, which has its own quoting.
std::optional<fs::path> find_program(const fs::path& name) { return find(name, {".exe", ".com"}); }

std::optional<fs::path> find_batch_file(const fs::path& name) {
  return find(name, {".cmd", ".bat"});
}

const Conventions& conventions() {
  static constexpr Conventions kWindows{
      .powershell = "powershell.exe", .slash_begins_option = true, .has_code_pages = true};
  return kWindows;
}

}  // namespace tidepool::os
