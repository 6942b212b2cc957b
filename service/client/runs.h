#pragma once

#include <optional>
#include <string>

#include "service/client/client.h"

namespace tidepool::service {

// A server's runs, for people. Each call prints to standard output, and throws if it fails.
struct RunsClient {
  // `choice` is what follows RUNS.
  void list(const std::string& choice, bool as_json) const;
  void show(const std::string& id, bool as_json) const;
  void cancel(const std::string& id) const;

  // Prints the run's output as it is written, and throws unless the run ends well.
  void follow(const std::string& id) const;

  ServerAddress server;
  std::optional<std::string> token;
};

}  // namespace tidepool::service
