#include "config/job_interpreter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.h"

namespace tidepool::config {
namespace {

using Command = std::vector<std::string>;
using Language = Interpretation::Language;

// What a word that is no option means.
enum class Operand {
  script,            // The first is the script, unless an option gave code.
  code_if_asked,     // The same, but a code option makes it the code.
  code,              // The first is code, unless an option gave some.
  code_after_first,  // A host or a database, then code.
  data,
};

// A program with Unix-style options. Lists are of words between spaces.
struct Syntax {
  std::string_view names;
  std::string_view code_letters, code_options;    // Followed by code.
  std::string_view value_letters, value_options;  // Followed by something else.
  Operand operand;
  std::string_view safe_form;
  Language language = Language::other;
};

constexpr std::string_view kAsArgument =
    "put the code in a script file, and give the placeholder as an argument after the file's name";
constexpr std::string_view kThroughScript =
    "call it from a script that takes the value as an argument and escapes or binds it";

// clang-format off
constexpr std::array<Syntax, 13> kSyntaxes = {{
    {"sh bash dash ash zsh ksh fish csh tcsh", "c", "--command", "oO", "--rcfile --init-file",
     Operand::code_if_asked,
     R"(give it as an argument after the code, as in ["sh", "-c", "echo \"$1\"", "sh", "{x}"])"},
    {"python pythonw py pypy", "cm", "", "WX", "--check-hash-based-pycs", Operand::script,
     R"x(give it as an argument, as in ["python", "-c", "import sys; print(sys.argv[1])", "{x}"])x",
     Language::python},
    {"node nodejs bun", "ep", "--eval --print", "r", "--require --import", Operand::script, kAsArgument},
    {"perl", "eE", "", "IMm", "", Operand::script, kAsArgument},
    {"ruby", "e", "", "ICr", "", Operand::script, kAsArgument},
    {"php", "r", "", "cd", "", Operand::script, kAsArgument},
    {"rscript lua osascript", "e", "", "", "", Operand::script, kAsArgument},
    {"awk gawk mawk", "ef", "--source --file", "vF", "", Operand::code,
     R"(read it from the environment, as ENVIRON["TIDEPOOL_PARAM_X"])"},
    {"sed", "ef", "--expression --file", "", "", Operand::code, kThroughScript},
    {"su runuser flock psql", "c", "--command", "", "", Operand::data, kThroughScript},
    {"mysql mariadb", "e", "--execute", "uphD", "", Operand::data, kThroughScript},
    {"sqlcmd", "qQ", "", "SUPd", "", Operand::data, kThroughScript},
    {"ssh sqlite", "", "", "ilopFJ", "", Operand::code_after_first, kThroughScript},
}};
// clang-format on

bool is_among(std::string_view word, std::string_view list) {
  return !word.empty() &&
         (' ' + std::string(list) + ' ').find(' ' + std::string(word) + ' ') != std::string::npos;
}

// "python" for C:\Python\Python3.11.exe.
std::string family_of(std::string_view program) {
  std::string name = core::to_lower(program.substr(program.find_last_of("/\\") + 1));
  if (name.ends_with(".exe")) name.resize(name.size() - 4);
  return name.erase(name.find_last_not_of("0123456789.") + 1);
}

void all_is_code(const Command& command, std::size_t from, Interpretation& result) {
  for (std::size_t i = from; i < command.size(); ++i) result.code.push_back(i);
}

Interpretation unix_style(const Command& command, std::size_t at, const Syntax& syntax) {
  Interpretation result{
      .language = syntax.language, .interpreter = at, .safe_form = syntax.safe_form};
  bool asked = false, options_ended = false;
  for (std::size_t i = at + 1; i < command.size(); ++i) {
    const std::string_view word = command[i];
    if (options_ended || !word.starts_with('-')) {
      if (syntax.operand == Operand::data) continue;
      result.code_is_operand = result.code.empty() && !asked;
      if (syntax.operand == Operand::code_after_first) {
        all_is_code(command, i + 1, result);
      } else if (result.code.empty() && (asked || syntax.operand == Operand::code)) {
        result.code.push_back(i);
      } else if (result.code.empty()) {
        result.script = i;
      }
      break;
    }
    options_ended = word == "--";
    bool is_code = false, has_value = false, value_is_next = false;
    if (word.starts_with("--")) {
      const std::string_view name = word.substr(0, word.find('='));
      is_code = is_among(name, syntax.code_options);
      has_value = is_among(name, syntax.value_options);
      value_is_next = name == word;
    } else if (syntax.operand == Operand::code_if_asked) {
      asked = asked || word.find_first_of(syntax.code_letters) != word.npos;
      has_value = value_is_next = word.find_first_of(syntax.value_letters) != word.npos;
    } else {
      const std::size_t code = word.find_first_of(syntax.code_letters);
      const std::size_t value = word.find_first_of(syntax.value_letters);
      is_code = code < value;
      has_value = value < code;
      value_is_next =
          word.find_first_not_of(syntax.code_letters, std::min(code, value) + 1) == word.npos;
    }
    if ((is_code || has_value) && value_is_next) ++i;
    if (is_code && i < command.size()) result.code.push_back(i);
    if (is_code && syntax.language == Language::python) {
      if (word[word.find_first_of("cm")] == 'm' && i < command.size()) result.module = i;
      break;
    }
  }
  return result;
}

// Its options may be cut short, and begin with a dash, two, or a slash.
Interpretation powershell(const Command& command, std::size_t at) {
  Interpretation result{
      .language = Language::powershell,
      .interpreter = at,
      .safe_form = R"(put the code in a script with a param() block, and end the command as in )"
                   R"("-File", "script.ps1", "-Name", "{x}")"};
  for (std::size_t i = at + 1; i < command.size(); ++i) {
    const std::string word = core::to_lower(command[i]);
    const bool is_option =
        word.starts_with('-') || (word.rfind('/') == 0 && extension_of(word).empty());
    const std::string name = word.substr(std::min(word.find_first_not_of("-/"), word.size()));
    const auto abbreviates = [&](std::string_view option) {
      return is_option && !name.empty() && option.starts_with(name);
    };
    if (abbreviates("file") || (!is_option && family_of(command[at]) == "pwsh")) {
      if (const std::size_t file = is_option ? i + 1 : i; file < command.size())
        result.script = file;
      break;
    }
    if (!is_option || abbreviates("commandwithargs") || abbreviates("encodedcommand") ||
        is_among(name, "ec cwa")) {
      all_is_code(command, i, result);
      result.code_is_operand = !is_option;
      break;
    }
    constexpr std::array<std::string_view, 12> kWithValue = {
        "executionpolicy",  "ep", "inputformat", "if",      "outputformat", "of",
        "workingdirectory", "wd", "windowstyle", "version", "settingsfile", "configurationname"};
    if (name != "s" && std::ranges::any_of(kWithValue, abbreviates)) ++i;
  }
  return result;
}

Interpretation batch(const Command& command, std::size_t at) {
  Interpretation result{
      .language = Language::batch,
      .interpreter = at,
      .safe_form = R"(make the param a "name" and an argument of its own, or have the batch file )"
                   "read it as !TIDEPOOL_PARAM_X! after setlocal EnableDelayedExpansion"};
  all_is_code(command, at + 1, result);
  return result;
}

bool is_cmd_option(std::string_view word) { return word.size() >= 2 && word.front() == '/'; }

std::optional<Interpretation> interpret_from(const Command& command, std::size_t at) {
  const std::string family = family_of(command[at]);
  const bool is_cmd =
      family == "cmd" && (at == 0 || (at + 1 < command.size() && is_cmd_option(command[at + 1])));
  if (is_cmd || (at == 0 && is_among(extension_of(family), ".bat .cmd"))) return batch(command, at);
  if (is_among(family, "powershell pwsh pwsh-preview")) return powershell(command, at);
  for (const Syntax& syntax : kSyntaxes) {
    if (is_among(family, syntax.names)) return unix_style(command, at, syntax);
  }
  return std::nullopt;
}

// The index after which the words surely are the arguments of a script, or of code.
std::size_t end_of_program(const Command& command, const Interpretation& reading) {
  if (reading.script && !extension_of(command[*reading.script]).empty()) return *reading.script;
  return reading.code.empty() || reading.code_is_operand ? command.size() : reading.code.back();
}

}  // namespace

Interpretation interpret(const Command& command) {
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (auto reading = interpret_from(command, at)) return std::move(*reading);
  }
  return {};
}

// Among a script's own arguments, a word such as sqlite or sed is most often a plain value. There
// it counts only with an option that asks for code.
std::vector<Interpretation> interpret_all(const Command& command) {
  std::vector<Interpretation> readings;
  std::size_t program_end = command.size();
  for (std::size_t at = 0; at < command.size(); ++at) {
    auto reading = interpret_from(command, at);
    if (!reading || (at > program_end && reading->code_is_operand)) continue;
    program_end = std::min(program_end, end_of_program(command, *reading));
    readings.push_back(std::move(*reading));
  }
  return readings;
}

std::string extension_of(std::string_view file) {
  const std::size_t dot = file.find_last_of("./\\");
  return dot != file.npos && file[dot] == '.' ? core::to_lower(file.substr(dot)) : "";
}

}  // namespace tidepool::config
