#include "service/host/windows/security.h"

#include <aclapi.h>
#include <bcrypt.h>
#include <sddl.h>

#include <array>
#include <cstdint>

#include "core/format.h"
#include "core/os/handle_win32.h"
#include "core/os/wide_win32.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

constexpr SECURITY_INFORMATION kOwnerAndDacl =
    OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;

std::string text_of(PSID sid) {
  wchar_t* text = nullptr;
  if (!ConvertSidToStringSidW(sid, &text)) fail("cannot read a SID");
  return os::narrow(Local<wchar_t>(text).get());
}

bool has_protected_dacl(PSECURITY_DESCRIPTOR descriptor) {
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision = 0;
  GetSecurityDescriptorControl(descriptor, &control, &revision);
  return (control & SE_DACL_PROTECTED) != 0;
}

SECURITY_INFORMATION protection_flag(bool is_protected) {
  return is_protected ? PROTECTED_DACL_SECURITY_INFORMATION : UNPROTECTED_DACL_SECURITY_INFORMATION;
}

os::Handle own_token(DWORD access) {
  HANDLE token = nullptr;
  if (!OpenProcessToken(GetCurrentProcess(), access, &token)) fail("cannot open the access token");
  return os::Handle(token);
}

void check(DWORD result, const fs::path& path) {
  if (result != ERROR_SUCCESS) fail("cannot set the permissions of " + core::to_utf8(path), result);
}

os::Handle open_unfollowed(const fs::path& path, DWORD access) {
  os::Handle file(CreateFileW(path.c_str(), access | READ_CONTROL | FILE_READ_ATTRIBUTES,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  if (file.get() == INVALID_HANDLE_VALUE) check(GetLastError(), path);
  return file;
}

void write_dacl(const fs::path& path, PACL dacl, SECURITY_INFORMATION flags = 0) {
  std::wstring name = path.wstring();
  check(SetNamedSecurityInfoW(name.data(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION | flags,
                              nullptr, nullptr, dacl, nullptr),
        path);
}

}  // namespace

Descriptor::Descriptor(const std::string& sddl) {
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(
          os::widen(sddl).c_str(), SDDL_REVISION_1, &descriptor, nullptr)) {
    fail("cannot build the permissions " + sddl);
  }
  descriptor_.reset(descriptor);
}

PSID Descriptor::owner() const {
  PSID owner = nullptr;
  BOOL defaulted = FALSE;
  GetSecurityDescriptorOwner(get(), &owner, &defaulted);
  return owner;
}

PACL Descriptor::dacl() const {
  PACL dacl = nullptr;
  BOOL present = FALSE, defaulted = FALSE;
  GetSecurityDescriptorDacl(get(), &present, &dacl, &defaulted);
  return dacl;
}

bool Descriptor::is_protected() const { return has_protected_dacl(get()); }

// Computed, not looked up, so that it is known before the service exists.
std::string service_sid(const std::string& name) {
  std::wstring upper = os::widen(name);
  CharUpperBuffW(upper.data(), static_cast<DWORD>(upper.size()));

  BCRYPT_ALG_HANDLE opened = nullptr;
  BCryptOpenAlgorithmProvider(&opened, BCRYPT_SHA1_ALGORITHM, nullptr, 0);
  const auto close = [](void* provider) { BCryptCloseAlgorithmProvider(provider, 0); };
  const std::unique_ptr<void, decltype(close)> sha1(opened, close);
  std::array<std::uint32_t, 5> digest{};
  if (BCryptHash(sha1.get(), nullptr, 0, reinterpret_cast<UCHAR*>(upper.data()),
                 static_cast<ULONG>(upper.size() * sizeof(wchar_t)),
                 reinterpret_cast<UCHAR*>(digest.data()), sizeof digest) != 0) {
    fail("cannot compute the service's SID", ERROR_NOT_SUPPORTED);
  }
  std::string sid = "S-1-5-80";
  for (const std::uint32_t part : digest) sid += fmt::format("-{}", part);
  return sid;
}

std::string current_user_sid() {
  struct {
    TOKEN_USER token;
    BYTE room_for_sid[SECURITY_MAX_SID_SIZE];
  } user{};
  DWORD size = 0;
  if (!GetTokenInformation(own_token(TOKEN_QUERY).get(), TokenUser, &user, sizeof user, &size)) {
    fail("cannot tell who is running this");
  }
  return text_of(user.token.User.Sid);
}

void enable_takeover_privileges() {
  const os::Handle token = own_token(TOKEN_ADJUST_PRIVILEGES);
  for (const wchar_t* name : {SE_BACKUP_NAME, SE_RESTORE_NAME, SE_TAKE_OWNERSHIP_NAME}) {
    TOKEN_PRIVILEGES wanted{1, {{{}, SE_PRIVILEGE_ENABLED}}};
    if (!LookupPrivilegeValueW(nullptr, name, &wanted.Privileges[0].Luid)) continue;
    AdjustTokenPrivileges(token.get(), FALSE, &wanted, 0, nullptr, nullptr);
  }
}

Ownership ownership_of(const fs::path& path) {
  const os::Handle file = open_unfollowed(path, 0);
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  check(GetSecurityInfo(file.get(), SE_FILE_OBJECT, kOwnerAndDacl, &owner, nullptr, nullptr,
                        nullptr, &descriptor),
        path);
  const Local<void> owned(descriptor);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!GetFileInformationByHandle(file.get(), &facts)) check(GetLastError(), path);
  const bool folder = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return {text_of(owner), has_protected_dacl(descriptor),
          (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 ||
              (!folder && facts.nNumberOfLinks > 1)};
}

void set_security(const fs::path& path, const std::string& sddl) {
  const Descriptor descriptor(sddl);
  const SECURITY_INFORMATION inheritance = protection_flag(descriptor.is_protected());
  // Windows must list a folder to pass the change on to what is in it.
  const DWORD listing = fs::is_directory(path) ? FILE_LIST_DIRECTORY : 0;
  check(SetSecurityInfo(open_unfollowed(path, WRITE_OWNER | WRITE_DAC | listing).get(),
                        SE_FILE_OBJECT, kOwnerAndDacl | inheritance, descriptor.owner(), nullptr,
                        descriptor.dacl(), nullptr),
        path);
}

FileDacl read_dacl(const fs::path& path) {
  FileDacl found;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  found.error = GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION,
                                      nullptr, nullptr, &found.dacl, nullptr, &descriptor);
  found.descriptor.reset(descriptor);
  return found;
}

void copy_dacl(const fs::path& from, const fs::path& to) {
  const FileDacl source = read_dacl(from);
  check(source.error, from);
  write_dacl(to, source.dacl, protection_flag(has_protected_dacl(source.descriptor.get())));
}

void grant(const fs::path& path, const std::string& sid, DWORD rights, DWORD inheritance) {
  const FileDacl before = read_dacl(path);
  check(before.error, path);
  if (before.dacl == nullptr) return;

  const Descriptor trustee("O:" + sid);
  EXPLICIT_ACCESSW entry{rights, GRANT_ACCESS, inheritance, {}};
  BuildTrusteeWithSidW(&entry.Trustee, trustee.owner());
  PACL after = nullptr;
  check(SetEntriesInAclW(1, &entry, before.dacl, &after), path);
  const Local<ACL> owned_dacl(after);
  write_dacl(path, after);
}

}  // namespace tidepool::service
