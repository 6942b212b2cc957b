#include "net/key.h"

#include <algorithm>
#include <charconv>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::net {
namespace {

bool is_listed(const std::vector<std::string>& list, std::string_view name) {
  return std::ranges::any_of(list, [name](const std::string& listed) {
    return listed == Key::kAll || core::equal_ignoring_case(listed, name);
  });
}

}  // namespace

std::string to_hex(const Sha256& digest) {
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

std::optional<Sha256> digest_from_hex(std::string_view hex) {
  Sha256 digest{};
  if (hex.size() != 2 * digest.size()) return std::nullopt;
  for (unsigned char& byte : digest) {
    const std::string_view pair = hex.substr(0, 2);
    const char* const end = pair.data() + pair.size();
    if (std::from_chars(pair.data(), end, byte, 16).ptr != end) return std::nullopt;
    hex.remove_prefix(2);
  }
  return digest;
}

bool Key::opens_job(std::string_view job) const { return is_listed(jobs, job); }
bool Key::opens_verb(std::string_view verb) const { return is_listed(verbs, verb); }

bool Key::has_expired() const {
  using namespace std::chrono;
  return expires && floor<days>(system_clock::now()) > *expires;
}

}  // namespace tidepool::net
