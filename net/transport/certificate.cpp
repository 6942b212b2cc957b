#include "net/transport/certificate.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <functional>
#include <utility>

#include "net/transport/openssl.h"
#include "net/transport/tls_error.h"

namespace tidepool::net {
namespace {

using openssl::Owned;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

struct Parts {
  openssl::Certificates certificates;  // In any order.
  Key key;
};

TlsError password_error(const std::filesystem::path& file, const TlsOptions& files) {
  return {file, files.password ? "the password is wrong"
                               : R"(it needs a password; add "password" to "tls")"};
}

// Older Windows encrypts what it exports with RC2.
void allow_old_ciphers() {
  static const Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> legacy(
      OSSL_PROVIDER_try_load(nullptr, "legacy", /*retain_fallbacks=*/1));
}

Parts parse_pfx(PKCS12* pfx, const TlsOptions& files) {
  const char* password = files.password ? files.password->c_str() : "";
  EVP_PKEY* key = nullptr;
  X509* leaf = nullptr;
  STACK_OF(X509)* others = nullptr;
  const auto parse = [&] {
    ERR_clear_error();
    return PKCS12_parse(pfx, password, &key, &leaf, &others) == 1;
  };
  if (!parse()) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
      throw password_error(files.certificate, files);
    }
    sk_X509_pop_free(std::exchange(others, nullptr), X509_free);
    allow_old_ciphers();
    if (!parse()) {
      sk_X509_pop_free(others, X509_free);
      throw TlsError(files.certificate, "cannot decrypt it (" + openssl::take_error() +
                                            "); export it again, with AES256-SHA256");
    }
  }
  Parts parts{.key = Key(key)};
  if (leaf) parts.certificates.emplace_back(leaf);
  while (X509* other = sk_X509_shift(others)) parts.certificates.emplace_back(other);
  sk_X509_free(others);
  if (!key) throw TlsError(files.certificate, "it holds no private key; export it with the key");
  return parts;
}

// Without this, OpenSSL would ask at the console.
struct PasswordSource {
  static int give(char* space, int size, int /*for_writing*/, void* source) {
    auto& self = *static_cast<PasswordSource*>(source);
    self.was_asked = true;
    if (!self.password) return -1;
    return static_cast<int>(self.password->copy(space, static_cast<std::size_t>(size)));
  }

  const std::optional<std::string>& password;
  bool was_asked = false;
};

Key parse_key(std::string_view bytes, const TlsOptions& files) {
  PasswordSource source{files.password};
  Key key(PEM_read_bio_PrivateKey(openssl::reader_of(bytes).get(), nullptr, PasswordSource::give,
                                  &source));
  if (key) return key;
  if (source.was_asked) throw password_error(files.key.value_or(files.certificate), files);
  if (files.key) throw TlsError(*files.key, "it holds no private key in PEM form");
  throw TlsError(files.certificate, R"(it holds no private key; name the key's file in "key")");
}

Parts read_parts(const TlsOptions& files) {
  const std::string bytes = openssl::read_file(files.certificate);
  const Owned<PKCS12, PKCS12_free> pfx(d2i_PKCS12_bio(openssl::reader_of(bytes).get(), nullptr));
  if (pfx && files.key)
    throw TlsError(files.certificate, R"(a .pfx has its own key; remove "key")");
  if (pfx) return parse_pfx(pfx.get(), files);
  Parts parts{openssl::parse_certificates(bytes, files.certificate)};
  parts.key = parse_key(files.key ? openssl::read_file(*files.key) : bytes, files);
  return parts;
}

std::chrono::sys_seconds time_of(const ASN1_TIME* time) {
  using namespace std::chrono;
  std::tm utc{};
  ASN1_TIME_to_tm(time, &utc);
  return sys_days(year(utc.tm_year + 1900) / (utc.tm_mon + 1) / utc.tm_mday) + hours(utc.tm_hour) +
         minutes(utc.tm_min) + seconds(utc.tm_sec);
}

// The key's own certificate, then its issuer, and so on. Any others stay at the end. Returns the
// length of that chain.
std::size_t put_in_order(Parts& parts, const TlsOptions& files) {
  // Of an issuer's old and renewed certificates, a client takes the one that is still valid.
  std::ranges::sort(parts.certificates, std::greater(),
                    [](const auto& one) { return time_of(X509_get0_notAfter(one.get())); });
  auto next = parts.certificates.begin();
  const auto bring_forward = [&](const auto& is_next) {
    const auto found = std::find_if(next, parts.certificates.end(), is_next);
    if (found == parts.certificates.end()) return false;
    std::rotate(next++, found, std::next(found));
    return true;
  };
  if (!bring_forward([&](const auto& one) {
        return X509_check_private_key(one.get(), parts.key.get()) == 1;
      })) {
    throw TlsError(files.key.value_or(files.certificate),
                   "the key does not match the certificate in " + core::to_utf8(files.certificate));
  }
  while (bring_forward([&](const auto& one) {
    X509* last = std::prev(next)->get();
    return X509_check_issued(one.get(), last) == X509_V_OK &&
           X509_NAME_cmp(X509_get_subject_name(one.get()), X509_get_subject_name(last)) != 0;
  })) {
  }
  return static_cast<std::size_t>(next - parts.certificates.begin());
}

std::string subject_of(const X509* certificate) {
  const Owned<BIO, BIO_free> text(openssl::allocated(BIO_new(BIO_s_mem())));
  X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0,
                     XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, start + size};
}

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  X509_digest(certificate, EVP_sha256(), digest.data(), &size);
  return {digest.begin(), digest.begin() + size};
}

}  // namespace

Certificate Certificate::load(const TlsOptions& files) {
  Parts parts = read_parts(files);
  const std::size_t chain_length = put_in_order(parts, files);
  X509* leaf = parts.certificates.front().get();
  Certificate loaded{.context = openssl::make_context(TLS_server_method()),
                     .subject = subject_of(leaf),
                     .valid_from = {time_of(X509_get0_notBefore(leaf))},
                     .valid_until = {time_of(X509_get0_notAfter(leaf))}};
  for (std::size_t i = 1; i < chain_length; ++i) {
    const X509* issuer = parts.certificates[i].get();
    const auto from = time_of(X509_get0_notBefore(issuer));
    const auto until = time_of(X509_get0_notAfter(issuer));
    if (from > loaded.valid_from.time) loaded.valid_from = {from, subject_of(issuer)};
    if (until < loaded.valid_until.time) loaded.valid_until = {until, subject_of(issuer)};
  }
  SSL_CTX* context = loaded.context.get();
  // Resuming would need a key for tickets, which would undo forward secrecy unless it were rotated.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);

  ERR_clear_error();
  bool accepted = SSL_CTX_use_cert_and_key(context, leaf, parts.key.get(), nullptr, 1) == 1;
  for (const auto& one : parts.certificates) {
    if (accepted && one.get() != leaf) accepted = SSL_CTX_add1_chain_cert(context, one.get()) == 1;
    loaded.fingerprint += fingerprint_of(one.get());
  }
  if (!accepted) {
    throw TlsError(files.certificate,
                   "cannot serve with it (" + openssl::take_error() +
                       "); an RSA key needs 2,048 bits, and a signature SHA-256 or better");
  }
  return loaded;
}

}  // namespace tidepool::net
