#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::config {

// What a well-known interpreter in a command will make of the command's words, by their index.
struct Interpretation {
  enum class Language { other, python, powershell, batch };

  Language language = Language::other;
  std::optional<std::size_t> interpreter;  // It may follow a wrapper such as env or sudo.
  std::optional<std::size_t> script;       // The file that it runs.
  std::vector<std::size_t> code;           // What it reads as a program.
  std::string_view safe_form;              // How to give it a value as data.
};

Interpretation interpret(const std::vector<std::string>& command);

// In lower case, with its dot.
std::string extension_of(std::string_view file);

}  // namespace tidepool::config
