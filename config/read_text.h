#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace tidepool::config {

// The file's text as UTF-8, cut short somewhere past `limit`. Throws std::system_error, with
// illegal_byte_sequence if the text does not decode.
std::string read_text(const std::filesystem::path& file, std::size_t limit);

}  // namespace tidepool::config
