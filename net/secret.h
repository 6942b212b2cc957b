#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "net/key.h"

namespace tidepool::net {

Sha256 sha256(std::string_view bytes);
Sha256 hmac_sha256(std::string_view secret, std::string_view bytes);

// In a time that does not depend on where they differ.
bool is_same(const Sha256& a, const Sha256& b);

// 256 random bits, as hex.
std::string new_secret();

std::optional<std::string> from_base64(std::string_view text);

}  // namespace tidepool::net
