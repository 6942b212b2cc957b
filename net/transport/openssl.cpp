#include "net/transport/openssl.h"

#include <openssl/pem.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "net/transport/tls_error.h"

namespace tidepool::net::openssl {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;

// For TLS 1.2. Windows before 10 has only the CBC ones for an RSA certificate.
constexpr const char* kCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA256:ECDHE+AES+SHA384";

// No RSA key under 2,048 bits, and no SHA-1 signature.
constexpr int kSecurityLevel = 2;

}  // namespace

std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason ? reason : "OpenSSL gives no reason";
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context || SSL_CTX_set_cipher_list(context.get(), kCiphers) != 1) {
    throw TlsError("cannot set up TLS: " + take_error());
  }
  if (SSL_CTX_get_min_proto_version(context.get()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  }
  SSL_CTX_set_security_level(context.get(), kSecurityLevel);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

std::string read_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) throw TlsError(file, "cannot read the file: " + error.message());
  if (size > kMaxFileBytes) throw TlsError(file, "it is over 1 MiB, so not a certificate or key");
  std::string bytes(size, '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw TlsError(file, "cannot read the file: " + std::generic_category().message(errno));
  }
  if (bytes.starts_with("\xFF\xFE")) throw TlsError(file, "it is UTF-16; save it as UTF-8");
  return bytes;
}

Owned<BIO, BIO_free> reader_of(std::string_view bytes) {
  return Owned<BIO, BIO_free>(
      allocated(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()))));
}

Certificates parse_certificates(std::string_view bytes, const std::filesystem::path& file) {
  Certificates certificates;
  ERR_clear_error();
  const auto text = reader_of(bytes);
  while (X509* next = PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    throw TlsError(file, "a certificate in it is damaged or cut short: " + take_error());
  }
  if (X509* binary = d2i_X509_bio(reader_of(bytes).get(), nullptr)) {
    certificates.emplace_back(binary);
  }
  ERR_clear_error();
  if (certificates.empty()) throw TlsError(file, "it holds no certificate");
  return certificates;
}

std::string own_distrust(X509_STORE_CTX* chain) {
  if (X509_verify_cert(chain) == 1) return {};
  return X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
}

}  // namespace tidepool::net::openssl
