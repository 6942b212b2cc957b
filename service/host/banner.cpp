#include "service/host/banner.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

// A wildcard listener is reached through loopback.
net::Endpoint reachable(net::Endpoint endpoint) {
  const std::string address = endpoint.address.text();
  if (address == "0.0.0.0") endpoint.address = net::IpAddress::from_v4({127, 0, 0, 1});
  if (address == "::") endpoint.address.bytes.back() = 1;
  return endpoint;
}

std::string probe_to_try(const Program& program, const std::vector<Listening>& listeners) {
  const auto echo = std::ranges::find(listeners, net::Protocol::echo, &Listening::protocol);
  if (echo == listeners.end() || echo->tls) return {};
  const bool is_wildcard = reachable({echo->address}).address != echo->address;
  return fmt::format("try: {} probe {} {}\n", program.name,
                     is_wildcard ? "THIS_MACHINE" : echo->address.text(), echo->ports.text());
}

}  // namespace

std::string whereabouts(const std::vector<Listening>& listeners,
                        const std::filesystem::path& log_file) {
  std::string text;
  net::PortSet tls_ports;
  for (const Listening& one : listeners) {
    text += fmt::format("listening: {} {}\n", net::name_of(one.protocol), one.where());
    for (const std::uint16_t port : one.ports) {
      if (one.tls) tls_ports.add(port);
    }
  }
  if (!tls_ports.empty()) text += "tls: " + tls_ports.text() + '\n';
  return text + "log: " + (log_file.empty() ? "this console" : core::to_utf8(log_file)) + '\n';
}

std::string banner(const Program& program, const std::vector<Listening>& listeners,
                   const std::filesystem::path& log_file, bool netcat) {
  std::string text = whereabouts(listeners, log_file);
  const auto work = std::ranges::find(listeners, net::Protocol::work, &Listening::protocol);
  if (work == listeners.end()) return text + probe_to_try(program, listeners);
  const net::Endpoint target = reachable({work->address, work->ports.front()});
  const bool echoes = std::ranges::count(program.verbs, "ECHO", &Verb::name) > 0;
  const char* request = echoes ? "ECHO hello" : "HELP";
  if (work->tls) {
    return text + fmt::format("try: {} send --tls --to NAME_IN_CERTIFICATE:{} {}\n", program.name,
                              target.port, request);
  }
  return text +
         (netcat ? fmt::format("try: printf '{}\\nQUIT\\n' | nc {} {}\n", request,
                               target.address.text(), target.port)
                 : fmt::format("try: {} send --to {} {}\n", program.name, target.text(), request));
}

}  // namespace tidepool::service
