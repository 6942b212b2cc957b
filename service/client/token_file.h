#pragma once

#include <optional>
#include <string>

namespace tidepool::service {

// The first line of a token file, without the blanks around it; nothing if there is no file.
// Throws UsageError.
std::optional<std::string> read_token(const std::optional<std::string>& file);

}  // namespace tidepool::service
