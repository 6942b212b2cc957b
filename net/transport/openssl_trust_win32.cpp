#include <windows.h>
// After windows.h, which it needs, and before OpenSSL, which takes some of its names back.
#include <wincrypt.h>

#include <system_error>

#include "core/format.h"
#include "net/transport/openssl.h"

// Windows builds the chain itself. A copy of its store would lack the roots that it fetches on
// first use, and its list of distrusted certificates.
namespace tidepool::net::openssl {
namespace {

using Context = Owned<const CERT_CONTEXT, CertFreeCertificateContext>;

void close_store(HCERTSTORE store) { CertCloseStore(store, 0); }

Context add_to(HCERTSTORE store, const X509* certificate) {
  std::vector<BYTE> der(static_cast<std::size_t>(std::max(i2d_X509(certificate, nullptr), 0)));
  BYTE* end = der.data();
  i2d_X509(certificate, &end);
  PCCERT_CONTEXT added = nullptr;
  CertAddEncodedCertificateToStore(store, X509_ASN_ENCODING, der.data(),
                                   static_cast<DWORD>(der.size()), CERT_STORE_ADD_USE_EXISTING,
                                   &added);
  return Context(added);
}

std::string text_of(DWORD error) {
  switch (static_cast<HRESULT>(error)) {
    case CERT_E_UNTRUSTEDROOT:
    case CERT_E_CHAINING:
      return "its chain does not lead to a root that Windows trusts";
    case CERT_E_EXPIRED:
      return "certificate has expired, or is not yet valid";
    default:
      return fmt::format("{} ({:#x})", std::system_category().message(static_cast<int>(error)),
                         error);
  }
}

}  // namespace

std::string system_distrust(X509_STORE_CTX* chain) {
  const Owned<void, close_store> sent(
      allocated(CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, nullptr)));
  const STACK_OF(X509)* others = X509_STORE_CTX_get0_untrusted(chain);
  for (int i = 0; i < sk_X509_num(others); ++i) add_to(sent.get(), sk_X509_value(others, i));
  const Context leaf = add_to(sent.get(), X509_STORE_CTX_get0_cert(chain));
  if (!leaf) return text_of(GetLastError());

  char server_usage[] = szOID_PKIX_KP_SERVER_AUTH;
  LPSTR usages[] = {server_usage};
  CERT_CHAIN_PARA wanted{sizeof wanted, {USAGE_MATCH_TYPE_AND, {1, usages}}};
  PCCERT_CHAIN_CONTEXT built = nullptr;
  if (!CertGetCertificateChain(nullptr, leaf.get(), nullptr, sent.get(), &wanted, 0, nullptr,
                               &built)) {
    return text_of(GetLastError());
  }
  const Owned<const CERT_CHAIN_CONTEXT, CertFreeCertificateChain> owner(built);

  // With no server name: the caller checks that, alike on every system.
  SSL_EXTRA_CERT_CHAIN_POLICY_PARA tls{{sizeof tls}, AUTHTYPE_SERVER};
  CERT_CHAIN_POLICY_PARA policy{sizeof policy, 0, &tls};
  CERT_CHAIN_POLICY_STATUS status{sizeof status};
  if (!CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, built, &policy, &status)) {
    return text_of(GetLastError());
  }
  if (status.dwError != 0) return text_of(status.dwError);
  // Wine's policy passes a chain that stops short of any root.
  return built->TrustStatus.dwErrorStatus == CERT_TRUST_NO_ERROR ? "" : text_of(CERT_E_CHAINING);
}

}  // namespace tidepool::net::openssl
