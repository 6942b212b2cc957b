#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/cidr.h"
#include "net/port_set.h"
#include "tidepool/app_settings.h"

namespace tidepool::net {

enum class Protocol { echo, work, http, agent, api, udp_echo };

inline constexpr std::array<std::string_view, 6> kProtocolNames = {"echo",  "work", "http",
                                                                   "agent", "api",  "udp-echo"};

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

struct TlsOptions {
  std::filesystem::path certificate;         // PEM with its chain, or a .pfx.
  std::optional<std::filesystem::path> key;  // Unless the certificate's file has it.
  std::optional<std::string> password;

  bool operator==(const TlsOptions&) const = default;
};

struct ListenerOptions {
  static constexpr std::size_t kMostPorts = 10'000;

  Protocol protocol = Protocol::work;
  std::string address = "localhost";  // "localhost", "*" or a numeric address.
  PortSet ports = 0;                  // 0, alone, takes any free port.
  std::optional<std::vector<Cidr>> allow;
  std::optional<std::vector<std::string>> verbs;  // In upper case.
  std::optional<std::vector<Cidr>> proxy_from;    // Set when the PROXY header is required.
  std::optional<TlsOptions> tls;
  bool log_clients = false;
  bool log_requests = false;
  bool skips_busy_ports = false;  // For `run --echo`; a config cannot ask for it.

  // What `address` stands for; empty if it is not valid.
  std::vector<IpAddress> addresses() const;

  // Whether only programs on this machine can be its clients.
  bool is_loopback() const;

  bool operator==(const ListenerOptions&) const = default;
};

// The sockets of a listener on one address, as bound.
struct Listening {
  Protocol protocol;
  IpAddress address;
  PortSet ports;
  bool tls = false;

  std::string where() const;  // Such as "[::1]:7100-7129".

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
