#include "service/host/windows/data_folder.h"

#include <stdexcept>

#include "core/format.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

const std::string kAdministered = "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)";
const std::string kRead = "0x1200a9";    // Explorer's "Read & execute".
const std::string kModify = "0x1301bf";  // Explorer's "Modify".
const std::string kOnlyInherited = "O:BAD:";

// Checks and claims what is in a data folder already. Any user may create folders and files in
// ProgramData, and keeps control of them.
class Takeover {
 public:
  Takeover(const DataFolder& folder, Permissions& permissions)
      : folder_(folder), permissions_(permissions) {}

  void require_trusted_tree(const fs::path& path) const {
    require_trusted(path);
    if (!fs::is_directory(path)) return;
    for (const auto& entry : fs::directory_iterator(path)) require_trusted_tree(entry.path());
  }

  // From the top down, checking again, so that nothing can be slipped in behind the walk.
  void claim_contents(const fs::path& path) const {
    for (const auto& entry : fs::directory_iterator(path)) {
      require_trusted(entry.path());
      permissions_.set(entry.path(), kOnlyInherited);
      if (entry.is_directory()) claim_contents(entry.path());
    }
  }

  void require_trusted(const fs::path& path) const {
    const Ownership found = permissions_.of(path);
    const std::string name = core::to_utf8(path);
    if (found.is_link) throw std::runtime_error(name + " is a link; remove it and install again");
    if (may_decide_what_runs(path) && found.owner != kAdministratorsSid &&
        found.owner != kSystemSid && found.owner != current_user_sid()) {
      throw std::runtime_error(name + " was put there by another user (" + found.owner +
                               "); delete it, or read it and accept it with: takeown /a /f \"" +
                               name + '"');
    }
  }

 private:
  static bool is_equivalent(const fs::path& a, const fs::path& b) {
    return core::equal_ignoring_case(core::to_utf8(a), core::to_utf8(b));
  }

  // Any file may be a module that a script beside it imports.
  bool may_decide_what_runs(fs::path path) const {
    if (fs::is_directory(path)) return false;
    for (; path.has_relative_path(); path = path.parent_path()) {
      if (is_equivalent(path, folder_.logs()) || is_equivalent(path, folder_.runs())) return false;
    }
    return true;
  }

  const DataFolder& folder_;
  Permissions& permissions_;
};

// A service named Microsoft must not take over ProgramData\Microsoft.
void refuse_if_foreign(const DataFolder& folder) {
  if (fs::exists(folder.config()) || fs::exists(folder.jobs())) return;
  for (const auto& entry : fs::directory_iterator(folder.root)) {
    if (!entry.is_directory() || entry.path() == folder.logs() || entry.path() == folder.runs())
      continue;
    throw std::runtime_error(core::to_utf8(folder.root) +
                             " seems to belong to another program; move it, or choose another "
                             "--name");
  }
}

}  // namespace

void DataFolder::secure(const std::string& service_sid, Permissions& permissions) const {
  fs::create_directories(root);
  const Ownership found = permissions.of(root);
  const bool already_ours = found.owner == kAdministratorsSid && found.is_protected;
  const Takeover takeover(*this, permissions);
  refuse_if_foreign(*this);
  if (!already_ours) takeover.require_trusted_tree(root);

  // Users may list the top folder, to find the logs, but pass that on to nothing in it.
  permissions.set(root, fmt::format("{}(A;OICI;{};;;{})(A;;{};;;BU)", kAdministered, kRead,
                                    service_sid, kRead));
  if (!already_ours) {
    takeover.require_trusted(root);
    takeover.claim_contents(root);
  }
  fs::create_directory(jobs());
  fs::create_directory(logs());
  permissions.set(logs(), fmt::format("{}(A;OICI;{};;;{})(A;OICI;{};;;BU)", kAdministered, kModify,
                                      service_sid, kRead));
  make_private_folder(runs(), service_sid, permissions);
}

void make_private_folder(const fs::path& folder, const std::string& service_sid,
                         Permissions& permissions) {
  fs::create_directories(folder);
  permissions.set(folder, fmt::format("{}(A;OICI;{};;;{})", kAdministered, kModify, service_sid));
}

}  // namespace tidepool::service
