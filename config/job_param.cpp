#include "config/job_param.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "config/document.h"
#include "core/format.h"
#include "core/text.h"
#include "core/utc.h"

namespace tidepool::config {
namespace {

// Unicode's blocks of controls, spaces, punctuation and symbols, and the few letters that Windows
// turns into quotes or bars for a program that uses a code page.
constexpr std::array<std::pair<char32_t, char32_t>, 30> kNotLetters = {{
    {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB9},       {0xBB, 0xBF},       {0xD7, 0xD7},
    {0xF7, 0xF7},     {0x1C0, 0x1C3},   {0x2B0, 0x2FF},     {0x37E, 0x37E},     {0x589, 0x58A},
    {0x600, 0x61F},   {0x66A, 0x66D},   {0x1680, 0x1680},   {0x1800, 0x180F},   {0x2000, 0x2BFF},
    {0x2E00, 0x2E7F}, {0x3000, 0x3004}, {0x3008, 0x3020},   {0x3200, 0x33FF},   {0xE000, 0xF8FF},
    {0xFE00, 0xFE6F}, {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20},   {0xFF3B, 0xFF40},   {0xFF5B, 0xFF65},
    {0xFFE0, 0xFFFF}, {0xFDD0, 0xFDEF}, {0x1D000, 0x1D3FF}, {0x1F000, 0x1FFFF}, {0x40000, 0x10FFFF},
}};

bool fits_a_name(char32_t point) {
  if (point >= 0x80) {
    return std::ranges::none_of(kNotLetters, [&](const auto& range) {
      return point >= range.first && point <= range.second;
    });
  }
  const char c = core::to_lower(static_cast<char>(point));
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == ' ' || c == '.' || c == '_' ||
         c == '-';
}

// Windows opens the device whatever follows a dot, in any folder.
bool is_device(std::string_view name) {
  std::string stem = core::to_lower(core::trim(name.substr(0, name.find('.'))));
  if (stem.size() == 4 && stem.back() >= '0' && stem.back() <= '9') {
    return stem.starts_with("com") || stem.starts_with("lpt");
  }
  return stem == "con" || stem == "prn" || stem == "aux" || stem == "nul";
}

// Windows drops a dot or a space from the end, and so would open another file.
bool is_name(std::string_view value) {
  if (value.empty() || value.size() > Param::kMaxNameBytes || is_device(value)) return false;
  for (const char edge : {value.front(), value.back()}) {
    if (edge == '.' || edge == ' ') return false;
  }
  const auto points = core::code_points_of(value);
  return points && std::ranges::all_of(*points, fits_a_name);
}

bool is_text(std::string_view value) {
  return value.size() <= Param::kMaxTextBytes && value.find('\0') == std::string_view::npos &&
         core::code_points_of(value);
}

std::optional<std::string> as_flag(std::string_view value) {
  if (value.empty() || value == "1" || core::equal_ignoring_case(value, "true")) return "true";
  if (value == "0" || core::equal_ignoring_case(value, "false")) return "false";
  return std::nullopt;
}

// As JSON writes a number, given that it is one. Option parsers take -1e3 for an option.
bool is_plain_number(std::string_view number) {
  const bool negative = number.starts_with('-');
  const std::size_t exponent = number.find_first_of("eE");
  const std::string_view digits = number.substr(0, exponent).substr(negative ? 1 : 0);
  const std::string_view whole = digits.substr(0, digits.find('.'));
  return (!negative || exponent == number.npos) && !whole.empty() && !digits.ends_with('.') &&
         (whole == "0" || !whole.starts_with('0'));
}

bool is_within_bounds(const Param& param, double number) {
  return std::isfinite(number) && number >= param.min.value_or(number) &&
         number <= param.max.value_or(number);
}

std::string with_bounds(const Param& param, const std::string& what) {
  if (param.min && param.max) {
    return fmt::format("{} from {} to {}", what, number_text(*param.min), number_text(*param.max));
  }
  if (param.min) return what + " of at least " + number_text(*param.min);
  return param.max ? what + " of at most " + number_text(*param.max) : what;
}

std::string what_one_value_is(const Param& param) {
  if (!param.choices.empty()) {
    std::string list;
    for (const std::string& choice : param.choices) {
      list += (list.empty() ? "one of " : ", ") + choice;
    }
    return list;
  }
  switch (param.type) {
    case Param::Type::text:
      return fmt::format("UTF-8 text of up to {} bytes, without NUL", Param::kMaxTextBytes);
    case Param::Type::name:
      return fmt::format(
          "a name of letters, digits, spaces and ._- of up to {} bytes, with no dot or space at "
          "either end, that is not a device such as NUL",
          Param::kMaxNameBytes);
    case Param::Type::integer:
      return with_bounds(param, "a whole number");
    case Param::Type::flag:
      return "true, false, 1, 0 or no value";
    case Param::Type::number:
      return with_bounds(param, "a number") + ", with a dot before any decimals";
    case Param::Type::date:
      return "a date such as 2026-03-02";
    case Param::Type::file:
      break;
  }
  return "a file, uploaded to an api listener as multipart/form-data";
}

}  // namespace

std::optional<std::string> Param::accept(std::string_view value) const {
  const auto if_so = [&](bool fits) {
    return fits ? std::optional(std::string(value)) : std::nullopt;
  };
  if (!choices.empty()) return if_so(std::ranges::count(choices, value) > 0);
  if (type == Type::text) return if_so(is_text(value));
  if (type == Type::name) return if_so(is_name(value));
  if (type == Type::flag) return as_flag(value);
  if (type == Type::date) return if_so(core::parse_date(value).has_value());
  if (type == Type::file || value.size() > kMaxTextBytes) return std::nullopt;
  if (type == Type::number) {
    const auto number = core::parse_number<double>(value);
    if (!number || !is_within_bounds(*this, *number)) return std::nullopt;
    return is_plain_number(value) ? std::string(value) : number_text(*number);
  }
  const auto number = core::parse_number<std::int64_t>(value);
  if (!number || !is_within_bounds(*this, static_cast<double>(*number))) return std::nullopt;
  return std::to_string(*number);  // A shell would take 010 for octal.
}

std::string Param::what_it_accepts() const {
  return (list ? "a list, in which each value is " : "") + what_one_value_is(*this);
}

std::vector<std::string> Param::defaults() const {
  return default_value ? std::vector{*default_value} : default_list;
}

// An integer's choices stay as the config wrote them, which may be 007.
std::string Param::json_of(std::string_view value) const {
  if (type == Type::flag) return std::string(value);
  if (type != Type::integer && type != Type::number) return compact_json(Node::string(value));
  const std::string number = Param{type}.accept(value).value_or("null");
  const bool looks_whole = number.find_first_not_of("-0123456789") == number.npos;
  return type == Type::number && looks_whole ? number + ".0" : number;
}

std::string Param::json_of(const std::vector<std::string>& values) const {
  std::string items;
  for (const std::string& value : values) items += (items.empty() ? "" : ",") + json_of(value);
  return list ? '[' + items + ']' : items;
}

std::string number_text(double number) {
  std::array<char, 400> text{};  // The least double has 324 decimals.
  char* const begin = text.data();
  return {begin, std::to_chars(begin, begin + text.size(), number, std::chars_format::fixed).ptr};
}

std::string variable_of(std::string_view param) {
  std::string name = "TIDEPOOL_PARAM_" + core::to_upper(param);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::vector<Piece> pieces_of(std::string_view word, const Params& params) {
  std::vector<Piece> pieces;
  std::size_t taken = 0;
  for (std::size_t open = word.find('{'); open != word.npos; open = word.find('{', open + 1)) {
    const std::size_t close = word.find('}', open);
    if (close == word.npos) break;
    const std::string_view text = word.substr(open, close + 1 - open);
    const auto param = params.find(core::to_lower(text.substr(1, text.size() - 2)));
    const bool is_out_folder = core::equal_ignoring_case(text, kOutFolder);
    if (param == params.end() && !is_out_folder) continue;
    if (open > taken) pieces.push_back({word.substr(taken, open - taken)});
    pieces.push_back({text, is_out_folder ? nullptr : &*param, is_out_folder});
    taken = close + 1;
  }
  if (taken < word.size()) pieces.push_back({word.substr(taken)});
  return pieces;
}

bool has_placeholder(std::string_view word, const Params& params) {
  return std::ranges::any_of(pieces_of(word, params),
                             [](const Piece& piece) { return piece.param || piece.is_out_folder; });
}

}  // namespace tidepool::config
