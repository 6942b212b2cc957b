#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

// What the files that call OpenSSL share.
namespace tidepool::net::openssl {

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T* object) const {
    release(object);
  }
};

template <typename T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

using Certificate = Owned<X509, X509_free>;
using Certificates = std::vector<Certificate>;

// For what fails only when memory has run out.
template <typename T>
T* allocated(T* object) {
  if (!object) throw std::bad_alloc();
  return object;
}

// The cause of this thread's last failure. Empties its queue of errors.
std::string take_error();

// TLS 1.2 and later with forward secrecy, whatever the system's defaults are.
std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method);

// A file of certificates or a key. Throws TlsError.
std::string read_file(const std::filesystem::path& file);

Owned<BIO, BIO_free> reader_of(std::string_view bytes);

// All those in PEM text, or the one in DER. Throws TlsError if there is none.
Certificates parse_certificates(std::string_view bytes, const std::filesystem::path& file);

// Why the system does not trust a server's chain, or nothing. Each system has its own.
std::string system_distrust(X509_STORE_CTX* chain);

// The same by the store of the chain's own context.
std::string own_distrust(X509_STORE_CTX* chain);

}  // namespace tidepool::net::openssl
