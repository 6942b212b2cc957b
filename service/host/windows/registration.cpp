#include "service/host/windows/registration.h"

#include <algorithm>
#include <iterator>

#include "core/os/wide_win32.h"
#include "core/text.h"
#include "service/host/windows/system.h"

namespace tidepool::service {

std::optional<ServiceLaunch> ServiceLaunch::parse(const std::wstring& command_line) {
  // Wine's installer leaves the program unquoted, so its path may be split over several words.
  const std::vector<std::string> words = split_command_line(command_line.c_str());
  const auto verb = std::ranges::adjacent_find(
      words, [](const auto& a, const auto& b) { return a == "service" && b == "--name"; });
  if (verb == words.begin() || words.end() - verb < 3) return std::nullopt;

  std::string program = words.front();
  std::for_each(words.begin() + 1, verb, [&](const std::string& word) { program += ' ' + word; });
  ServiceLaunch launch{core::path_from_utf8(program), verb[2]};
  if (words.end() - verb >= 5 && verb[3] == "--config")
    launch.config = core::path_from_utf8(verb[4]);
  return launch;
}

// None of these can hold a quote or end in a backslash, so nothing needs escaping.
std::wstring ServiceLaunch::command_line() const {
  const auto quoted = [](const std::wstring& word) { return L'"' + word + L'"'; };
  return quoted(program) + L" service --name " + quoted(os::widen(name)) +
         (config ? L" --config " + quoted(*config) : L"");
}

void apply_service_policy(const ChangeSetting& change) {
  const auto set = [&](const char* what, DWORD level, auto setting) {
    const DWORD error = change(level, &setting);
    // Wine has only some of these settings, and gives this code for the rest.
    if (error != NO_ERROR && error != ERROR_INVALID_LEVEL) {
      fail(std::string("cannot set the service's ") + what, error);
    }
  };

  wchar_t description[] = L"Serves scripts and TCP requests over the network.";
  set("description", SERVICE_CONFIG_DESCRIPTION, SERVICE_DESCRIPTIONW{description});

  // The last action repeats, and the count starts again after a day without failure.
  SC_ACTION restarts[] = {
      {SC_ACTION_RESTART, 5'000}, {SC_ACTION_RESTART, 15'000}, {SC_ACTION_RESTART, 60'000}};
  set("recovery", SERVICE_CONFIG_FAILURE_ACTIONS,
      SERVICE_FAILURE_ACTIONSW{.dwResetPeriod = 86'400,
                               .cActions = static_cast<DWORD>(std::size(restarts)),
                               .lpsaActions = restarts});
  set("recovery", SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, SERVICE_FAILURE_ACTIONS_FLAG{TRUE});

  set("SID", SERVICE_CONFIG_SERVICE_SID_INFO, SERVICE_SID_INFO{SERVICE_SID_TYPE_UNRESTRICTED});
  wchar_t privileges[] = L"SeChangeNotifyPrivilege\0";
  set("privileges", SERVICE_CONFIG_REQUIRED_PRIVILEGES_INFO,
      SERVICE_REQUIRED_PRIVILEGES_INFOW{privileges});
  set("pre-shutdown time", SERVICE_CONFIG_PRESHUTDOWN_INFO, SERVICE_PRESHUTDOWN_INFO{180'000});
}

}  // namespace tidepool::service
