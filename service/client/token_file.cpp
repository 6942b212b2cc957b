#include "service/client/token_file.h"

#include <cstddef>
#include <string_view>
#include <system_error>

#include "config/read_text.h"
#include "core/text.h"
#include "service/path_argument.h"
#include "service/program.h"

namespace tidepool::service {

std::optional<std::string> read_token(const std::optional<std::string>& file) {
  constexpr std::size_t kMaxBytes = 64 << 10;
  if (!file) return std::nullopt;

  std::string text;
  try {
    text = config::read_text(path_argument("--token-file", *file), kMaxBytes);
  } catch (const std::system_error& error) {
    throw UsageError("cannot read the token file " + *file + ": " + error.code().message());
  }
  text = std::string(core::without_byte_order_mark(text));
  const auto token = core::trim(std::string_view(text).substr(0, text.find_first_of("\r\n")));
  if (token.empty() || text.size() > kMaxBytes || text.find('\0') != std::string::npos) {
    throw UsageError(*file + " must hold the token on its first line, saved as UTF-8");
  }
  return std::string(token);
}

}  // namespace tidepool::service
