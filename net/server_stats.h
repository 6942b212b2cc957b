#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tidepool::net {

enum class ServerState {
  running,
  paused,    // Turns new connections away; existing ones go on.
  draining,  // About to stop: says so to health checks, and serves as usual.
  stopping,  // Takes no new work.
};

constexpr std::string_view name_of(ServerState state) {
  constexpr std::array<std::string_view, 4> kNames = {"running", "paused", "draining", "stopping"};
  return kNames[static_cast<std::size_t>(state)];
}

// The connections and the traffic are those of the echo, work and api listeners alone.
struct ServerStats {
  ServerState state = ServerState::running;
  std::size_t connections = 0;
  std::size_t buffered_bytes = 0;
  std::uint64_t accepted = 0;
  std::uint64_t turned_away = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
};

}  // namespace tidepool::net
