#include "net/transport/openssl_setup.h"

#include <openssl/crypto.h>
#include <openssl/provider.h>

#include "net/transport/tls_error.h"

namespace tidepool::net {

void keep_openssl_from_loading_files() {
  constexpr const char* kImpossibleFolder = R"(C:\*)";
  if (OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) != 1 ||
      OSSL_PROVIDER_set_default_search_path(nullptr, kImpossibleFolder) != 1) {
    throw TlsError("cannot set up OpenSSL");
  }
}

}  // namespace tidepool::net
