#include "service/host/script_access.h"

#include <windows.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/format.h"
#include "core/text.h"
#include "service/host/windows/account.h"
#include "service/host/windows/installed_service.h"
#include "service/host/windows/security.h"

namespace tidepool::service {
namespace {

// As in Windows, the first entry that allows or denies reading to one of these SIDs decides.
bool may_read(PACL dacl, const std::vector<PSID>& holders) {
  for (DWORD index = 0; index < dacl->AceCount; ++index) {
    void* found = nullptr;
    if (!GetAce(dacl, index, &found)) continue;
    auto& entry = *static_cast<ACCESS_ALLOWED_ACE*>(found);  // A denial has the same layout.
    const bool allows = entry.Header.AceType == ACCESS_ALLOWED_ACE_TYPE;
    if (!allows && entry.Header.AceType != ACCESS_DENIED_ACE_TYPE) continue;
    if ((entry.Mask & (FILE_READ_DATA | GENERIC_READ | GENERIC_ALL)) == 0) continue;
    if (std::ranges::any_of(holders, [&](PSID sid) { return EqualSid(sid, &entry.SidStart); })) {
      return allows;
    }
  }
  return false;
}

// A virtual environment is needed whole, and a script with the modules beside it.
std::filesystem::path folder_to_grant(const std::filesystem::path& file) {
  const std::filesystem::path folder = file.parent_path();
  return folder.filename() == "Scripts" && file.extension() == ".exe" ? folder.parent_path()
                                                                      : folder;
}

}  // namespace

// It knows the groups that every service is in, and not those of a domain account.
std::optional<std::string> why_service_cannot_read(const std::string& service,
                                                   const std::filesystem::path& file) {
  if (!InstalledService::exists(service)) return std::nullopt;
  const std::string account = InstalledService(service, 0).account();

  const FileDacl found = read_dacl(file);
  if (found.error != ERROR_SUCCESS || found.dacl == nullptr) return std::nullopt;

  // The service's SID, Everyone, Authenticated Users, Users, Service, and SYSTEM if it runs as
  // that.
  const std::array<Descriptor, 6> known = {
      Descriptor("O:" + service_sid(service)),
      Descriptor("O:WD"),
      Descriptor("O:AU"),
      Descriptor("O:BU"),
      Descriptor("O:SU"),
      Descriptor(core::equal_ignoring_case(account, "LocalSystem") ? "O:SY" : "O:SU")};
  std::vector<PSID> holders(known.size());
  std::ranges::transform(known, holders.begin(), &Descriptor::owner);
  SidBuffer account_sid{};
  if (look_up_sid(account, account_sid)) holders.push_back(account_sid.data());
  if (may_read(found.dacl, holders)) return std::nullopt;
  return fmt::format(
      "the service's account, {}, cannot read {}; let it with:\n"
      R"x(  icacls "{}" /grant "NT SERVICE\{}:(OI)(CI)RX")x",
      account, core::to_utf8(file), core::to_utf8(folder_to_grant(file)), service);
}

}  // namespace tidepool::service
