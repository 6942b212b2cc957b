#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "config/config.h"

namespace tidepool::config {

inline const Verbs kVerbs = {"ECHO", "WORK", "SLEEP", "RUN"};

inline std::filesystem::path folder() { return std::filesystem::absolute("site"); }

inline Settings parsed(std::string_view text) {
  return parse(text, folder() / "tidepool.json", kVerbs);
}

// Why the text is refused; empty if it is not.
inline std::string refusal(std::string_view text) {
  try {
    parsed(text);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace tidepool::config
