#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidepool::core {

// All but letters, digits and "-._~" become %XX.
std::string percent_encoded(std::string_view text);

// Nothing if a % lacks its two hex digits. Only a query writes a space as "+".
std::optional<std::string> percent_decoded(std::string_view text, char plus_means = '+');

// One name=value of a query or a form, decoded.
struct QueryField {
  std::string name, value;
  bool has_value = false;      // Whether it has an "=".
  bool is_well_formed = true;  // If not, the part whose % lacks its digits is left as it came.
};

// Splits off the first field that is not empty. Nothing at the end of the query.
std::optional<QueryField> take_query_field(std::string_view& query);

// Appends name=value, encoded, after an "&" unless the query is empty.
void add_query_field(std::string& query, std::string_view name, std::string_view value);

}  // namespace tidepool::core
