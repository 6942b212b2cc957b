#pragma once

#include <filesystem>
#include <string>

#include "core/text.h"
#include "service/host/windows/security.h"

namespace tidepool::service {

// The file system's access control. Tests replace it, because Wine keeps no ACLs.
class Permissions {
 public:
  virtual ~Permissions() = default;

  virtual Ownership of(const std::filesystem::path& path) { return ownership_of(path); }
  virtual void set(const std::filesystem::path& path, const std::string& sddl) {
    set_security(path, sddl);
  }
};

// Where a service keeps its config, logs and jobs unless told otherwise.
struct DataFolder {
  static DataFolder of(const std::string& service) {
    return {program_data_folder() / core::path_from_utf8(service)};
  }

  std::filesystem::path config() const { return root / "tidepool.json"; }
  std::filesystem::path logs() const { return root / "logs"; }
  std::filesystem::path log() const { return logs() / "tidepool.log"; }
  std::filesystem::path jobs() const { return root / "jobs"; }
  std::filesystem::path runs() const { return root / "runs"; }

  // Creates it, or takes over one that is there. Afterwards administrators control it, the service
  // reads it and writes its logs and runs, and other users read only the logs. Throws, having
  // changed nothing, if what is there cannot be trusted.
  void secure(const std::string& service_sid, Permissions& permissions) const;

  std::filesystem::path root;
};

// Creates a folder if need be, and opens it to administrators and the service alone.
void make_private_folder(const std::filesystem::path& folder, const std::string& service_sid,
                         Permissions& permissions);

}  // namespace tidepool::service
