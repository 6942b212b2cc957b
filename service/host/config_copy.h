#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "config/settings.h"

namespace tidepool::service {

// The files and folders beside or below a config that it needs, as paths from its folder: the job
// folder, and whatever it or a job file names by a relative path. `settings` were read from it.
std::set<std::filesystem::path> files_needed_by(const std::filesystem::path& config,
                                                const config::Settings& settings);

// Copies a config with the files that it needs. Unless keep() is called, the destructor puts back
// all that was there before.
class ConfigCopy {
 public:
  // Gives a file that is still empty the permissions of the one that it replaces or backs up.
  using CopyPermissions =
      std::function<void(const std::filesystem::path& from, const std::filesystem::path& to)>;

  explicit ConfigCopy(CopyPermissions copy_permissions)
      : copy_permissions_(std::move(copy_permissions)) {}
  ConfigCopy(const ConfigCopy&) = delete;
  ConfigCopy& operator=(const ConfigCopy&) = delete;
  ~ConfigCopy();

  // Each file is replaced in one step, and the config last, since a server may be watching. One
  // that is the same already is left alone. Returns how many changed, or throws.
  std::size_t copy(const std::filesystem::path& from, const config::Settings& settings,
                   const std::filesystem::path& to);

  // The config that was replaced stays beside the new one, with ".old" added to its name.
  void keep();

 private:
  struct Change {
    std::filesystem::path file;
    std::filesystem::path earlier;  // Empty if the file is new.
  };

  void replace(const std::filesystem::path& from, const std::filesystem::path& to);

  const CopyPermissions copy_permissions_;
  std::filesystem::path config_;
  std::vector<Change> changes_;
};

}  // namespace tidepool::service
