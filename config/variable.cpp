#include "config/variable.h"

#include <algorithm>

#include "core/text.h"

namespace tidepool::config {
namespace {

constexpr std::string_view kSeparators = "/\\";

bool starts_name(char c) {
  return c == '_' || (core::to_lower(c) >= 'a' && core::to_lower(c) <= 'z');
}

// The variable that `text` starts with, which holds no separator.
std::string_view leading_variable(std::string_view text) {
  if (text.size() < 2) return {};
  const auto through = [&](char last) { return text.substr(0, text.find(last, 1) + 1); };
  if (text.starts_with("${")) return through('}');
  if (!starts_name(text[1])) return {};
  if (text[0] == '%') return through('%');
  if (text[0] != '$') return {};
  const auto in_name = [](char c) { return starts_name(c) || c == ':' || (c >= '0' && c <= '9'); };
  return {text.begin(), std::find_if_not(text.begin() + 1, text.end(), in_name)};
}

}  // namespace

std::string_view variable_in(std::string_view path) {
  if (path.substr(0, path.find_first_of(kSeparators)) == "~") return path.substr(0, 1);
  constexpr std::size_t kLongestName = 255;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (path[at] != '%' && path[at] != '$') continue;
    const std::string_view rest = path.substr(at, kLongestName);
    const auto variable = leading_variable(rest.substr(0, rest.find_first_of(kSeparators)));
    if (!variable.empty()) return variable;
  }
  return {};
}

}  // namespace tidepool::config
