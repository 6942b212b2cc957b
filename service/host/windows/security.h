#pragma once

#include <windows.h>

#include <filesystem>
#include <string>

#include "service/host/windows/system.h"

// Windows access control, with SIDs and descriptors written as text.
namespace tidepool::service {

inline constexpr const char* kSystemSid = "S-1-5-18";
inline constexpr const char* kAdministratorsSid = "S-1-5-32-544";

class Descriptor {
 public:
  explicit Descriptor(const std::string& sddl);

  PSECURITY_DESCRIPTOR get() const { return descriptor_.get(); }
  PSID owner() const;
  PACL dacl() const;
  bool is_protected() const;  // Whether it shuts out the parent's inheritable entries.

 private:
  Local<void> descriptor_;
};

// The SID of NT SERVICE\<name>, which is in the service's token whatever account it runs as.
std::string service_sid(const std::string& name);

std::string current_user_sid();

// Lets an administrator take over files that shut administrators out. Does nothing for others.
void enable_takeover_privileges();

// Of the file itself, and not of what it may link to.
struct Ownership {
  std::string owner;
  bool is_protected = false;
  bool is_link = false;  // A junction, a symbolic link or a file with a second name.
};
Ownership ownership_of(const std::filesystem::path& path);

// Replaces the owner and the DACL. What inherits from `path` follows.
void set_security(const std::filesystem::path& path, const std::string& sddl);

struct FileDacl {
  DWORD error = ERROR_SUCCESS;
  PACL dacl = nullptr;     // Null if everyone may do anything, as on FAT.
  Local<void> descriptor;  // Owns the memory of `dacl`.
};
FileDacl read_dacl(const std::filesystem::path& path);

// Also copies whether the file inherits from its folder.
void copy_dacl(const std::filesystem::path& from, const std::filesystem::path& to);

// Adds to the DACL. `inheritance` holds ACE flags such as OBJECT_INHERIT_ACE.
void grant(const std::filesystem::path& path, const std::string& sid, DWORD rights,
           DWORD inheritance);

}  // namespace tidepool::service
