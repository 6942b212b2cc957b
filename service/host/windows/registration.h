#pragma once

#include <windows.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace tidepool::service {

// The command line that the service manager runs.
struct ServiceLaunch {
  // Nothing if the line starts some other kind of service.
  static std::optional<ServiceLaunch> parse(const std::wstring& command_line);

  std::wstring command_line() const;

  std::filesystem::path program;
  std::string name;
  std::optional<std::filesystem::path> config;  // Without one, that in the data folder.
};

// ChangeServiceConfig2 for one service, returning the error code.
using ChangeSetting = std::function<DWORD(DWORD level, void* setting)>;

// Sets the description, restart on failure, the SID, the privileges and the pre-shutdown time.
void apply_service_policy(const ChangeSetting& change);

}  // namespace tidepool::service
