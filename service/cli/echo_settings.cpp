#include "service/cli/echo_settings.h"

#include <stdexcept>

#include "core/format.h"
#include "core/text.h"
#include "service/program.h"

namespace tidepool::service {

void serve_only_echo(config::Settings& settings, const std::string& ports,
                     const std::string& address) {
  net::ListenerOptions listener{.protocol = net::Protocol::echo,
                                .address = core::to_lower(address),
                                .log_clients = true,
                                .skips_busy_ports = true};
  try {
    if (ports != "0") listener.ports = net::PortSet::parse(ports);
  } catch (const std::invalid_argument& error) {
    throw UsageError(std::string("--echo: ") + error.what());
  }
  if (listener.ports.size() > net::ListenerOptions::kMostPorts) {
    throw UsageError(fmt::format("--echo takes up to {} ports", net::ListenerOptions::kMostPorts));
  }
  if (listener.addresses().empty()) {
    throw UsageError(fmt::format(R"(--address: "{}" is not "localhost", "*" or a numeric address)",
                                 core::escape_controls(address)));
  }
  settings.listeners = {listener, listener};
  settings.listeners.back().protocol = net::Protocol::udp_echo;
  settings.log.path.clear();
  // Keepalive packets would hide from `probe --idle` how soon a firewall forgets a connection.
  settings.limits.keepalive = {};
}

}  // namespace tidepool::service
