#include "net/http/authorization.h"

#include "core/text.h"
#include "net/secret.h"

namespace tidepool::net {

std::optional<std::string> secret_in(const HttpRequest& request) {
  std::string_view authorization = request.header("Authorization").value_or("");
  const std::string_view scheme = core::take_word(authorization);
  authorization = core::trim(authorization);
  if (core::equal_ignoring_case(scheme, "Bearer")) return std::string(authorization);
  if (!core::equal_ignoring_case(scheme, "Basic")) return std::nullopt;
  const auto name_and_password = from_base64(authorization);
  const std::size_t colon = name_and_password ? name_and_password->find(':') : std::string::npos;
  if (colon == std::string::npos) return std::nullopt;
  return name_and_password->substr(colon + 1);
}

}  // namespace tidepool::net
