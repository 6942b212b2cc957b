#include "service/jobs/function_problems.h"

#include <algorithm>
#include <vector>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

bool is_part_of_name(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c & 0x80) != 0 ||
         (core::to_lower(c) >= 'a' && core::to_lower(c) <= 'z');
}

std::size_t python_string_length(std::string_view source) {
  const std::string triple(3, source.front());
  const std::string_view quote = source.substr(0, source.starts_with(triple) ? 3 : 1);
  std::size_t at = quote.size();
  while (at < source.size() && !source.substr(at).starts_with(quote)) {
    at += source[at] == '\\' ? 2 : 1;
  }
  return std::min(at + quote.size(), source.size());
}

using PythonTokens = std::vector<std::string_view>;

// Names, strings and single signs, with no comments or blanks.
PythonTokens python_tokens(std::string_view source) {
  PythonTokens tokens;
  while (!source.empty()) {
    const char first = source.front();
    std::size_t length = 1;
    if (first == '#') {
      length = std::min(source.find('\n'), source.size());
    } else if (first == '"' || first == '\'') {
      length = python_string_length(source);
    } else if (is_part_of_name(first)) {
      while (length < source.size() && is_part_of_name(source[length])) ++length;
    }
    if (std::string_view("# \t\r\n\\").find(first) == std::string_view::npos) {
      tokens.push_back(source.substr(0, length));
    }
    source.remove_prefix(length);
  }
  return tokens;
}

// Whether the file can get names that its text does not spell out.
bool makes_names(const PythonTokens& tokens) {
  const auto is_star_import = [](auto a, auto b) { return a == "import" && b == "*"; };
  return std::ranges::adjacent_find(tokens, is_star_import) != tokens.end() ||
         std::ranges::any_of(tokens, [](std::string_view token) {
           return token == "__getattr__" || token == "globals" || token == "locals" ||
                  token == "vars" || token == "exec" || token == "setattr";
         });
}

// Where its arguments begin, if the name's only use is in a plain def at the left margin.
std::optional<std::size_t> plain_definition(std::string_view source, const PythonTokens& tokens,
                                            std::string_view name) {
  const auto at = static_cast<std::size_t>(std::ranges::find(tokens, name) - tokens.begin());
  if (std::ranges::count(tokens, name) != 1 || at == 0 || tokens[at - 1] != "def" ||
      at + 1 == tokens.size() || tokens[at + 1] != "(") {
    return std::nullopt;
  }
  const auto is_at_margin = [&](std::size_t index) {
    return tokens[index].data() == source.data() ||
           source[static_cast<std::size_t>(tokens[index].data() - source.data()) - 1] == '\n';
  };
  std::size_t first = at >= 2 && tokens[at - 2] == "async" ? at - 2 : at - 1;
  if (!is_at_margin(first)) return std::nullopt;
  while (first-- > 0) {
    if (tokens[first] == "@" && is_at_margin(first)) return std::nullopt;
    if (is_at_margin(first) && is_part_of_name(tokens[first].front())) break;
  }
  return at + 2;
}

// Those that have no default, from the token after the opening bracket.
PythonTokens required_arguments(const PythonTokens& tokens, std::size_t begin) {
  PythonTokens required;
  int depth = 0;
  for (std::size_t i = begin, start = begin; i < tokens.size() && depth >= 0; ++i) {
    const std::string_view token = tokens[i];
    if (token == "lambda") return {};  // Its commas would read as the function's.
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") --depth;
    if (depth != 0) continue;
    if (i == start && is_part_of_name(token.front())) required.push_back(token);
    if (token == "=" && !required.empty() && required.back() == tokens[start]) required.pop_back();
    if (token == ",") start = i + 1;
  }
  return required;
}

bool is_supplied(std::string_view argument, const config::Params& params) {
  if (core::equal_ignoring_case(argument, "body")) return true;
  return std::ranges::any_of(params, [&](const auto& entry) {
    return config::variable_of(entry.first) == config::variable_of(argument);
  });
}

}  // namespace

std::optional<std::string> fault_in_function(std::string_view source,
                                             const config::JobSettings& job) {
  const PythonTokens tokens = python_tokens(core::without_byte_order_mark(source));
  if (makes_names(tokens)) return std::nullopt;
  if (std::ranges::count(tokens, job.function) == 0) {
    return fmt::format("has no function {}; correct \"function\"", job.function);
  }
  const auto arguments = plain_definition(source, tokens, job.function);
  if (!arguments) return std::nullopt;
  for (const std::string_view argument : required_arguments(tokens, *arguments)) {
    if (is_supplied(argument, job.params)) continue;
    return fmt::format(
        "has the argument {} in {}(), which no param supplies; add it to \"params\", or give it a "
        "default",
        argument, job.function);
  }
  return std::nullopt;
}

}  // namespace tidepool::service
