#include "core/url.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::core {

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = kPlain.find(to_lower(c)) != std::string_view::npos;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::optional<std::string> percent_decoded(std::string_view text, char plus_means) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i] == '+' ? plus_means : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    if (read.ptr - digits.data() != 2) return std::nullopt;
    plain += static_cast<char>(byte);
    i += 2;
  }
  return plain;
}

std::optional<QueryField> take_query_field(std::string_view& query) {
  query.remove_prefix(std::min(query.find_first_not_of('&'), query.size()));
  if (query.empty()) return std::nullopt;
  const std::string_view text = query.substr(0, query.find('&'));
  query.remove_prefix(text.size());

  const std::size_t equals = text.find('=');
  QueryField field{.has_value = equals != std::string_view::npos};
  const auto decoded = [&](std::string_view part) {
    auto plain = percent_decoded(part, ' ');
    if (!plain) field.is_well_formed = false;
    return plain ? std::move(*plain) : std::string(part);
  };
  field.name = decoded(text.substr(0, equals));
  if (field.has_value) field.value = decoded(text.substr(equals + 1));
  return field;
}

void add_query_field(std::string& query, std::string_view name, std::string_view value) {
  if (!query.empty()) query += '&';
  query += percent_encoded(name) + '=' + percent_encoded(value);
}

}  // namespace tidepool::core
