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

}  // namespace

std::string whereabouts(const std::vector<Listening>& listeners,
                        const std::filesystem::path& log_file) {
  std::string text;
  for (const auto& [protocol, endpoint] : listeners) {
    text += fmt::format("listening: {} {}\n", net::name_of(protocol), endpoint.text());
  }
  return text + "log: " + core::to_utf8(log_file) + '\n';
}

std::string banner(const Program& program, const std::vector<Listening>& listeners,
                   const std::filesystem::path& log_file, bool netcat) {
  std::string text = whereabouts(listeners, log_file);
  const auto work = std::ranges::find(listeners, net::Protocol::work, &Listening::protocol);
  if (work == listeners.end()) return text;
  const net::Endpoint target = reachable(work->endpoint);
  const bool echoes = std::ranges::count(program.verbs, "ECHO", &Verb::name) > 0;
  const char* request = echoes ? "ECHO hello" : "HELP";
  return text +
         (netcat ? fmt::format("try: printf '{}\\nQUIT\\n' | nc {} {}\n", request,
                               target.address.text(), target.port)
                 : fmt::format("try: {} send --to {} {}\n", program.name, target.text(), request));
}

}  // namespace tidepool::service
