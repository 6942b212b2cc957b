#pragma once

#include <charconv>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::core {

// The whole of `text` as a decimal number; nothing if it is anything else or does not fit.
template <typename Integer>
std::optional<Integer> parse_number(std::string_view text) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// Letter case and blanks are ASCII's, whatever the locale.
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string_view trim(std::string_view text);

// The parts between any of these separators, with the empty ones.
std::vector<std::string_view> split_at(std::string_view separators, std::string_view text);

// Without the mark that Windows programs put at the start of UTF-8.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

// Splits off the first word. What remains starts after the one blank that follows it.
std::string_view take_word(std::string_view& text);

inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

// `text` on one line: control characters become \n, \r, \t or \xNN.
std::string escape_controls(std::string_view text);

// `text` if it is UTF-8. Otherwise each of its bytes beyond ASCII becomes "?".
std::string as_utf8(std::string_view text);

// Nothing if the text is not UTF-8.
std::optional<std::u32string> code_points_of(std::string_view text);

// Every std::string in the program is UTF-8, on Windows too.
std::string to_utf8(const std::filesystem::path& path);
std::filesystem::path path_from_utf8(std::string_view text);

}  // namespace tidepool::core
