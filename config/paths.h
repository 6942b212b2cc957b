#pragma once

#include <filesystem>
#include <string>

#include "config/value.h"

// Readers that catch "C:\new\temp", which is valid JSON for text with a line feed and a tab in it.
namespace tidepool::config {

// `text` with `folder` for each {@here}.
std::string with_here(std::string text, const std::filesystem::path& folder);

// Absolute: a relative path is taken from `folder`.
std::filesystem::path read_path(const Value& value, const std::filesystem::path& folder);

// As read_path, but a bare name is left for PATH to find.
std::string read_program(const Value& value, const std::filesystem::path& folder);

// Text that may or may not be a path. It may hold control characters unless it looks like one.
std::string read_argument(const Value& value);

bool has_controls(std::string_view text);

}  // namespace tidepool::config
