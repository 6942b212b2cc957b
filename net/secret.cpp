#include "net/secret.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <bit>
#include <stdexcept>

#include "core/os/random.h"

namespace tidepool::net {
namespace {

const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL failed to hash");
}

}  // namespace

Sha256 sha256(std::string_view bytes) {
  Sha256 digest{};
  require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) ==
          1);
  return digest;
}

Sha256 hmac_sha256(std::string_view secret, std::string_view bytes) {
  Sha256 digest{};
  require(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), unsigned_data(bytes),
               bytes.size(), digest.data(), nullptr) != nullptr);
  return digest;
}

bool is_same(const Sha256& a, const Sha256& b) {
  return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string new_secret() {
  std::array<std::uint32_t, 8> words{};
  os::fill_randomly(words);
  return to_hex(std::bit_cast<Sha256>(words));
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   unsigned_data(text), static_cast<int>(text.size()));
  if (size < 3) return std::nullopt;
  // It decodes the padding too.
  const int padding = (text.ends_with('=') ? 1 : 0) + (text.ends_with("==") ? 1 : 0);
  bytes.resize(static_cast<std::size_t>(size - padding));
  return bytes;
}

}  // namespace tidepool::net
