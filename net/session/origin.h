#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "net/options.h"

namespace tidepool::net {

// The options of each listening socket, by a number that it keeps across reloads.
using ListenerTable = std::map<std::uint32_t, std::shared_ptr<const ListenerOptions>>;

// Where a connection came from.
struct Origin {
  std::uint32_t listener_id = 0;
  std::shared_ptr<const ListenerOptions> listener;
  Endpoint client, server;

  // A listener that has gone leaves its last options in force.
  void follow(const ListenerTable& listeners) {
    const auto found = listeners.find(listener_id);
    if (found != listeners.end()) listener = found->second;
  }
};

}  // namespace tidepool::net
