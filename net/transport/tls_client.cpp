#include "net/transport/tls_client.h"

#include <openssl/x509v3.h>

#include "net/cidr.h"
#include "net/transport/openssl.h"

namespace tidepool::net {

struct TlsClient::Verifier {
  static bool names(X509* certificate, const std::string& host) {
    if (IpAddress::parse(host)) return X509_check_ip_asc(certificate, host.c_str(), 0) == 1;
    return X509_check_host(certificate, host.data(), host.size(),
                           X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) == 1;
  }

  static std::string objection(const TlsClient& client, X509_STORE_CTX* chain) {
    const std::string distrust =
        client.has_ca_file_ ? openssl::own_distrust(chain) : openssl::system_distrust(chain);
    if (!distrust.empty()) {
      return "its certificate is not trusted: " + distrust +
             (client.has_ca_file_ ? "" : "; name a private issuer's certificate with --ca-file");
    }
    if (names(X509_STORE_CTX_get0_cert(chain), client.host_)) return {};
    return "its certificate is not for the name " + client.host_;
  }

  static int verify(X509_STORE_CTX* chain, void* client) {
    const auto* ssl = static_cast<const SSL*>(
        X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
    std::string& failure = static_cast<TlsChannel*>(SSL_get_app_data(ssl))->failure_;
    failure = objection(*static_cast<const TlsClient*>(client), chain);
    if (failure.empty()) return 1;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_UNTRUSTED);
    return 0;
  }
};

TlsClient::TlsClient() : context_(openssl::make_context(TLS_client_method())) {}

TlsClient::TlsClient(std::string host, const std::optional<std::filesystem::path>& ca_file)
    : TlsClient() {
  host_ = std::move(host);
  if (host_.ends_with('.')) host_.pop_back();
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context_.get(), Verifier::verify, this);
  has_ca_file_ = ca_file.has_value();
  if (!ca_file) return;
  X509_STORE* store = SSL_CTX_get_cert_store(context_.get());
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& trusted : openssl::parse_certificates(openssl::read_file(*ca_file), *ca_file)) {
    X509_STORE_add_cert(store, trusted.get());
  }
}

std::shared_ptr<const TlsClient> TlsClient::unverified() {
  return std::shared_ptr<const TlsClient>(new TlsClient());
}

std::unique_ptr<TlsChannel> TlsClient::open_channel() const {
  auto channel = std::make_unique<TlsChannel>(context_.get());
  SSL* ssl = channel->ssl_.get();
  SSL_set_app_data(ssl, channel.get());
  if (!host_.empty() && !IpAddress::parse(host_)) SSL_set_tlsext_host_name(ssl, host_.c_str());
  return channel;
}

}  // namespace tidepool::net
