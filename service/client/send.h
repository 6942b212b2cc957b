#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/time.h"
#include "service/client/client.h"

namespace tidepool::service {

struct SendOptions {
  ServerAddress server;
  std::optional<std::string> token;
  std::vector<std::string> words;
  std::optional<std::string> file;  // Its bytes follow the words. "-" is standard input.
  std::optional<core::Duration> timeout;
};

// Sends one request and returns its reply. Throws on ERR, with the reply as the message.
net::ParsedReply send(const SendOptions& options);

// The same, and prints the reply's content.
void send_and_print(const SendOptions& options);

}  // namespace tidepool::service
