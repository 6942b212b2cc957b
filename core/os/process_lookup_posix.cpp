#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "core/os/process.h"

namespace tidepool::os {
namespace {

bool can_start(const std::filesystem::path& file) {
  std::error_code unreadable;
  return file.is_absolute() && is_regular_file(file, unreadable) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::filesystem::path> find_program(const std::filesystem::path& name) {
  if (name.has_parent_path()) return can_start(name) ? std::optional(name) : std::nullopt;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (can_start(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> find_batch_file(const std::filesystem::path& /*name*/) {
  return std::nullopt;
}

const Conventions& conventions() {
  static constexpr Conventions kLinux{.powershell = "pwsh", .has_shebangs = true};
  return kLinux;
}

}  // namespace tidepool::os
