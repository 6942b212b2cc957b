#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "config/node.h"

namespace tidepool::config {

inline constexpr std::size_t kMaxFileBytes = 1 << 20;
inline constexpr std::size_t kMaxDepth = 32;

inline constexpr const char* kEncodingAdvice = "the text does not decode; save the file as UTF-8";
inline constexpr const char* kSizeAdvice = "the file is over 1 MiB; check that it is the right one";
inline constexpr const char* kBackslashAdvice =
    R"(in JSON a backslash starts an escape; use forward slashes (C:/logs) or double each )"
    R"(backslash (C:\\logs))";

// The text of a config or a job file. Throws Error.
std::string read_document(const std::filesystem::path& file);

// Reads JSON with comments. Throws Error, which starts with `file` and quotes none of the text.
Node parse_document(std::string_view text, const std::string& file);

std::string compact_json(const Node& node);
std::string indented_json(const Node& node);

}  // namespace tidepool::config
