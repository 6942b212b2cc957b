#include "service/monitoring/line_to_try.h"

#include <algorithm>
#include <filesystem>

#include "core/format.h"

namespace tidepool::service {
namespace {

using net::Listening;

// A wildcard listener is reached through loopback.
net::Endpoint reachable(const Listening& listener) {
  net::Endpoint endpoint{listener.address, listener.ports.front()};
  const std::string address = endpoint.address.text();
  if (address == "0.0.0.0") endpoint.address = net::IpAddress::from_v4({127, 0, 0, 1});
  if (address == "::") endpoint.address.bytes.back() = 1;
  return endpoint;
}

// Whether the test holds for options that these sockets may have come from. With port 0, there
// may be several.
template <typename Test>
bool may_have(const config::Settings& settings, const Listening& bound, Test test) {
  return std::ranges::any_of(settings.listeners, [&](const net::ListenerOptions& options) {
    return options.protocol == bound.protocol &&
           (options.ports == 0 || options.ports == bound.ports) &&
           std::ranges::count(options.addresses(), bound.address) > 0 && test(options);
  });
}

// Every work listener answers PING and HELP, with no key and whatever its `verbs` are.
const char* request_for(const Program& program, const config::Settings& settings,
                        const Listening& work) {
  if (std::ranges::count(program.verbs, "ECHO", &Verb::name) == 0) return "HELP";
  const bool lacks_echo = may_have(settings, work, [](const net::ListenerOptions& options) {
    return options.verbs && std::ranges::count(*options.verbs, "ECHO") == 0;
  });
  return lacks_echo || settings.token || !settings.keys.empty() ? "PING" : "ECHO hello";
}

std::string work_line(const Program& program, const Listening& work, const char* request,
                      bool netcat) {
  const net::Endpoint target = reachable(work);
  if (work.tls) {
    return fmt::format("{} send --tls --to NAME_IN_CERTIFICATE:{} {}", program.name, target.port,
                       request);
  }
  return (netcat ? fmt::format("printf '{}\\nQUIT\\n' | nc {} {}", request, target.address.text(),
                               target.port)
                 : fmt::format("{} send --to {} {}", program.name, target.text(), request));
}

std::string api_line(const config::Settings& settings, const Listening& api) {
  // In Windows PowerShell, plain "curl" is another command.
  constexpr bool kIsWindows = std::filesystem::path::preferred_separator == '\\';
  const bool needs_key = settings.token || !settings.keys.empty();
  const net::Endpoint target = reachable(api);
  return fmt::format("{} {}{}/jobs", kIsWindows ? "curl.exe" : "curl",
                     needs_key ? "-H \"Authorization: Bearer YOUR_KEY\" " : "",
                     api.tls ? fmt::format("https://NAME_IN_CERTIFICATE:{}", target.port)
                             : "http://" + target.text());
}

std::string probe_line(const Program& program, const Listening& echo) {
  const bool is_wildcard = reachable(echo).address != echo.address;
  return fmt::format("{} probe {} {}", program.name,
                     is_wildcard ? "THIS_MACHINE" : echo.address.text(), echo.ports.text());
}

}  // namespace

std::string line_to_try(const Program& program, const config::Settings& settings,
                        const std::vector<Listening>& listeners, bool netcat) {
  // One that expects a PROXY header would hang up on a direct caller.
  const auto first = [&](net::Protocol protocol) {
    return std::ranges::find_if(listeners, [&](const Listening& one) {
      return one.protocol == protocol && !may_have(settings, one, [](const auto& options) {
               return options.proxy_from.has_value();
             });
    });
  };
  if (const auto work = first(net::Protocol::work); work != listeners.end()) {
    return work_line(program, *work, request_for(program, settings, *work), netcat);
  }
  if (const auto api = first(net::Protocol::api); api != listeners.end()) {
    return api_line(settings, *api);
  }
  const auto echo = first(net::Protocol::echo);
  return echo == listeners.end() || echo->tls ? "" : probe_line(program, *echo);
}

}  // namespace tidepool::service
