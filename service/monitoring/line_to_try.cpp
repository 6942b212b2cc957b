#include "service/monitoring/line_to_try.h"

#include <algorithm>

#include "core/format.h"

namespace tidepool::service {
namespace {

using net::Listening;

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
  return fmt::format("{} probe {} {}", program.name,
                     is_wildcard ? "THIS_MACHINE" : echo->address.text(), echo->ports.text());
}

}  // namespace

std::string line_to_try(const Program& program, const std::vector<Listening>& listeners,
                        bool netcat) {
  const auto work = std::ranges::find(listeners, net::Protocol::work, &Listening::protocol);
  if (work == listeners.end()) return probe_to_try(program, listeners);
  const net::Endpoint target = reachable({work->address, work->ports.front()});
  const bool echoes = std::ranges::count(program.verbs, "ECHO", &Verb::name) > 0;
  const char* request = echoes ? "ECHO hello" : "HELP";
  if (work->tls) {
    return fmt::format("{} send --tls --to NAME_IN_CERTIFICATE:{} {}", program.name, target.port,
                       request);
  }
  return (netcat ? fmt::format("printf '{}\\nQUIT\\n' | nc {} {}", request, target.address.text(),
                               target.port)
                 : fmt::format("{} send --to {} {}", program.name, target.text(), request));
}

}  // namespace tidepool::service
