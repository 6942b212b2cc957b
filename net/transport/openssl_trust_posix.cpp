#include "net/transport/openssl.h"

namespace tidepool::net::openssl {

std::string system_distrust(X509_STORE_CTX* chain) {
  static const Owned<X509_STORE, X509_STORE_free> store = [] {
    Owned<X509_STORE, X509_STORE_free> roots(allocated(X509_STORE_new()));
    X509_STORE_set_default_paths(roots.get());
    return roots;
  }();
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(allocated(X509_STORE_CTX_new()));
  if (X509_STORE_CTX_init(check.get(), store.get(), X509_STORE_CTX_get0_cert(chain),
                          X509_STORE_CTX_get0_untrusted(chain)) != 1) {
    return take_error();
  }
  X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(check.get()), X509_STORE_CTX_get0_param(chain));
  return own_distrust(check.get());
}

}  // namespace tidepool::net::openssl
