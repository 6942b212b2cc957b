#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/time.h"
#include "net/transport/tls_client.h"
#include "net/work/reply_parser.h"

namespace tidepool::service {

struct ServerAddress {
  std::string host = "localhost";
  std::string port = "7008";
  std::shared_ptr<const net::TlsClient> tls;  // Null for plain TCP.

  // "HOST:PORT", "[IPV6]:PORT" or "HOST". Throws UsageError.
  static ServerAddress parse(std::string_view text);

  // Trusting what the system does, unless there is a file. Throws UsageError.
  void use_tls(const std::optional<std::string>& ca_file);

  std::string text() const;
};

// Connects, signs in if there is a token, sends one request and returns its reply. The request may
// hold any bytes. Throws std::runtime_error if no reply comes.
net::ParsedReply ask(const ServerAddress& server, const std::optional<std::string>& token,
                     std::string_view request, std::optional<core::Duration> timeout);

// The same for a request that is already framed.
net::ParsedReply ask_framed(const ServerAddress& server, const std::optional<std::string>& token,
                            std::string_view wire, std::optional<core::Duration> timeout);

// The body of a page on a tidepool http listener. Throws std::runtime_error unless it comes in time
// and with status 200.
std::string http_get(const ServerAddress& server, std::string_view path, core::Duration timeout);

}  // namespace tidepool::service
