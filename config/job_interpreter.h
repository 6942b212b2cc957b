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
  std::optional<std::size_t> module;       // Python's -m, which is among `code` too.
  bool code_is_operand = false;            // No option, such as -c, says that it is code.
  std::string_view safe_form;              // How to give it a value as data.
};

// For the first word that looks like an interpreter.
Interpretation interpret(const std::vector<std::string>& command);

// For each of them: one may start another, or be no interpreter at all, as in `sudo -u mysql sh`.
std::vector<Interpretation> interpret_all(const std::vector<std::string>& command);

// In lower case, with its dot.
std::string extension_of(std::string_view file);

}  // namespace tidepool::config
