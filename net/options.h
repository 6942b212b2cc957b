#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/cidr.h"
#include "tidepool/app_settings.h"

namespace tidepool::net {

enum class Protocol { echo, work, http, agent, api };

inline constexpr std::array<std::string_view, 5> kProtocolNames = {"echo", "work", "http", "agent",
                                                                   "api"};

constexpr std::string_view name_of(Protocol protocol) {
  return kProtocolNames[static_cast<std::size_t>(protocol)];
}

constexpr bool is_for_monitoring(Protocol protocol) {
  return protocol == Protocol::http || protocol == Protocol::agent;
}

// The verbs that the I/O thread answers itself. A listener offers the first four whatever its
// `verbs` list says.
inline constexpr std::array<std::string_view, 6> kProtocolVerbs = {"PING", "HELP",  "QUIT",
                                                                   "AUTH", "STATS", "WHO"};

struct ListenerOptions {
  Protocol protocol = Protocol::work;
  std::string address = "localhost";  // "localhost", "*" or a numeric address.
  std::uint16_t port = 0;             // 0 takes any free port.
  std::optional<std::vector<Cidr>> allow;
  std::optional<std::vector<std::string>> verbs;  // In upper case.
  std::optional<std::vector<Cidr>> proxy_from;    // Set when the PROXY header is required.

  // What `address` stands for; empty if it is not valid.
  std::vector<IpAddress> addresses() const;

  // Whether only programs on this machine can be its clients.
  bool is_loopback() const;

  bool operator==(const ListenerOptions&) const = default;
};

// One socket of a listener, as bound.
struct Listening {
  Protocol protocol;
  Endpoint endpoint;

  bool operator==(const Listening&) const = default;
};

struct Limits {
  std::size_t max_connections = 16'384;
  std::size_t max_request_bytes = 1 << 20;
  std::size_t max_pipeline = 256;
  std::size_t max_buffered_bytes = 512 << 20;
  std::size_t io_threads = 0;                 // 0 suits the machine.
  std::chrono::milliseconds idle_timeout{0};  // 0 turns this or keepalive off.
  std::chrono::milliseconds keepalive{60'000};
  std::chrono::milliseconds drain{0};
  std::chrono::milliseconds stop_timeout{10'000};

  bool operator==(const Limits&) const = default;
};

}  // namespace tidepool::net
