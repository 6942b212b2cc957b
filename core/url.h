#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidepool::core {

// All but letters, digits and "-._~" become %XX.
std::string percent_encoded(std::string_view text);

// Nothing if a % lacks its two hex digits. Only a query writes a space as "+".
std::optional<std::string> percent_decoded(std::string_view text, char plus_means = '+');

}  // namespace tidepool::core
