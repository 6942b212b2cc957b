#include "service/host/script_access.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/format.h"

namespace tidepool::service {
namespace {

// What the unit's ProtectHome and PrivateTmp hide.
constexpr std::array<std::string_view, 5> kHiddenFolders = {"/home/", "/root/", "/run/user/",
                                                            "/tmp/", "/var/tmp/"};

std::vector<gid_t> groups_of(const passwd& account) {
  int count = 0;
  getgrouplist(account.pw_name, account.pw_gid, nullptr, &count);
  std::vector<gid_t> groups(static_cast<std::size_t>(count));
  getgrouplist(account.pw_name, account.pw_gid, groups.data(), &count);
  return groups;
}

// To read a file, or to pass through a folder.
bool is_open_to(const passwd& account, const std::filesystem::path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return true;
  // What an ACL allows cannot be told from the mode.
  if (getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0) return true;
  const mode_t others = S_ISDIR(facts.st_mode) ? S_IXOTH : S_IROTH;
  if (facts.st_uid == account.pw_uid) return (facts.st_mode & others << 6) != 0;
  const bool is_member = std::ranges::count(groups_of(account), facts.st_gid) > 0;
  return (facts.st_mode & (is_member ? others << 3 : others)) != 0;
}

std::string for_shell(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + '\'';
}

}  // namespace

// The package names the account after the service.
std::optional<std::string> why_service_cannot_read(const std::string& service,
                                                   const std::filesystem::path& file) {
  passwd entry{}, *account = nullptr;
  std::array<char, 4096> strings{};
  getpwnam_r(service.c_str(), &entry, strings.data(), strings.size(), &account);
  if (account == nullptr) return std::nullopt;

  const std::filesystem::path real = std::filesystem::weakly_canonical(file);
  for (const std::string_view hidden : kHiddenFolders) {
    if (!real.string().starts_with(hidden) && !file.string().starts_with(hidden)) continue;
    return fmt::format(
        "the service cannot read {}, since its unit hides {}; move it under /opt or "
        "/srv, and add it again with --force",
        file.string(), hidden);
  }
  std::string closed;
  std::filesystem::path part;
  for (const std::filesystem::path& name : real) {
    part /= name;
    if (!is_open_to(*account, part)) closed += ' ' + for_shell(part.string());
  }
  if (closed.empty()) return std::nullopt;
  // Unlike chgrp, an ACL takes nothing from those who have access now.
  return fmt::format(
      "the account {0} cannot read {1}; let it with:\n"
      "  sudo setfacl -m u:{0}:rX{2}",
      service, file.string(), closed);
}

}  // namespace tidepool::service
