#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "net/transport/tls_channel.h"

namespace tidepool::net {

// How a client checks a server's certificate.
class TlsClient {
 public:
  // The certificate must name `host`, and be or come from one in the file or, without a file, come
  // from one that the system trusts. Throws TlsError.
  TlsClient(std::string host, const std::optional<std::filesystem::path>& ca_file);

  TlsClient(const TlsClient&) = delete;
  TlsClient& operator=(const TlsClient&) = delete;

  // Accepts any certificate. For a listener on this machine that is reached by an address.
  static std::shared_ptr<const TlsClient> unverified();

  // This must outlive the channel.
  std::unique_ptr<TlsChannel> open_channel() const;

 private:
  struct Verifier;

  TlsClient();

  std::shared_ptr<ssl_ctx_st> context_;
  std::string host_;
  bool has_ca_file_ = false;
};

}  // namespace tidepool::net
