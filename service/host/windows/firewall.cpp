#include "service/host/windows/firewall.h"

#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "service/host/windows/system.h"

namespace tidepool::service {

NetshResult run_netsh(const std::vector<std::string>& arguments) {
  const core::Instant deadline = core::Clock::now() + std::chrono::seconds(60);
  os::Process netsh({.program = system_folder() / "netsh.exe", .arguments = arguments}, "");
  os::ProcessOutput output;
  while (core::Clock::now() < deadline) {
    if (const auto exit = netsh.exchange(deadline, output)) {
      return {exit->succeeded(), output.out + output.err};
    }
  }
  throw std::runtime_error("netsh did not finish within a minute");
}

FirewallRule::FirewallRule(std::string service, Netsh netsh, std::string protocol)
    : service_(std::move(service)), netsh_(std::move(netsh)), protocol_(std::move(protocol)) {}

FirewallRule FirewallRule::for_udp(std::string service, Netsh netsh) {
  return FirewallRule(std::move(service), std::move(netsh), "udp");
}

void FirewallRule::add(const std::filesystem::path& program) const {
  remove();  // Adding twice would make two rules.
  check("add", run("add", {"dir=in", "action=allow", "protocol=" + protocol_,
                           "program=" + core::to_utf8(program), "service=" + service_}));
}

// netsh fails to delete a rule that is not there, and says so only in the system's language.
void FirewallRule::remove() const {
  if (run("show").succeeded) check("delete", run("delete"));
}

NetshResult FirewallRule::run(const char* verb, const std::vector<std::string>& details) const {
  // The suffix keeps a service called "all" from meaning every rule.
  std::vector<std::string> arguments = {"advfirewall", "firewall", verb, "rule",
                                        fmt::format("name={}-{}-in", service_, protocol_)};
  arguments.insert(arguments.end(), details.begin(), details.end());
  return netsh_(arguments);
}

void FirewallRule::check(const char* verb, const NetshResult& result) const {
  if (result.succeeded) return;
  throw std::runtime_error(fmt::format("cannot {} the firewall rule for {}; netsh said: {}", verb,
                                       service_, result.output));
}

}  // namespace tidepool::service
