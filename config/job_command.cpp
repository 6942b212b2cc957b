#include "config/job_command.h"

#include <algorithm>
#include <array>

#include "config/job_interpreter.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Language = Interpretation::Language;

// The index of the first word that can differ from run to run.
std::size_t first_varying(const JobSettings& job) {
  const auto word = std::ranges::find_if(
      job.command, [&](const std::string& one) { return has_placeholder(one, job.params); });
  const auto index = static_cast<std::size_t>(word - job.command.begin());
  for (const JobSettings::Group& group : job.groups) {
    if (group.begin <= index && index < group.end) return group.begin;
  }
  return index;
}

bool is_grouped(const JobSettings& job, std::size_t index) {
  return std::ranges::any_of(job.groups, [&](const JobSettings::Group& group) {
    return group.begin <= index && index < group.end && group.end - group.begin > 1;
  });
}

// A name has nothing that cmd.exe acts on, and gets quotes if it has a space.
bool is_safe_for_cmd(const JobSettings& job, std::size_t index, const Param& param) {
  const std::string& word = job.command[index];
  const std::string& before = job.command[index - 1];
  const bool names_the_command =
      (before.size() == 2 && before.find_first_of("cCkK") == 1 && before.front() == '/') ||
      before == "call" || before.find_first_of("&|") != before.npos;
  return param.type == Param::Type::name && !names_the_command &&
         word.find_first_of(" \t\"&|%!") == word.npos;
}

std::optional<std::string> param_in_code(const JobSettings& job, const Interpretation& reading) {
  for (const std::size_t index : reading.code) {
    for (const Piece& piece : pieces_of(job.command[index], job.params)) {
      const Param* param = piece.param ? &piece.param->second : nullptr;
      if (!param || (!param->is_free_text() && !param->list)) continue;
      const bool is_batch = reading.language == Language::batch;
      if (is_batch && (!param->is_free_text() || is_safe_for_cmd(job, index, *param))) continue;
      if (!param->is_free_text()) {
        return fmt::format("{} is a list inside code, which would be repeated for each value; {}",
                           piece.text, reading.safe_form);
      }
      return fmt::format("{} is free text inside code, so a caller could run anything; {}",
                         piece.text, reading.safe_form);
    }
  }
  return std::nullopt;
}

std::optional<std::string> param_as_script(const JobSettings& job, const Interpretation& reading) {
  if (reading.interpreter != 0 || !reading.script) return std::nullopt;
  for (const Piece& piece : pieces_of(job.command[*reading.script], job.params)) {
    const Param* param = piece.param ? &piece.param->second : nullptr;
    if (param && param->is_free_text() && param->type != Param::Type::name) {
      return fmt::format(
          R"({} would let a caller run any file; give it "choices", or make it a "name")",
          piece.text);
    }
  }
  return std::nullopt;
}

std::optional<std::string> two_lists_in_a_word(const JobSettings& job) {
  for (const std::string& word : job.command) {
    const Params::value_type* list = nullptr;
    for (const Piece& piece : pieces_of(word, job.params)) {
      if (!piece.param || !piece.param->second.list) continue;
      if (list && list != piece.param) {
        return fmt::format("{{{}}} and {} are both lists; give each a word of its own", list->first,
                           piece.text);
      }
      list = piece.param;
    }
  }
  return std::nullopt;
}

std::optional<std::string> flag_without_option(const JobSettings& job) {
  for (std::size_t index = 0; index < job.command.size(); ++index) {
    const std::vector<Piece> pieces = pieces_of(job.command[index], job.params);
    if (pieces.size() != 1 || !pieces[0].param || is_grouped(job, index)) continue;
    if (const auto& [name, param] = *pieces[0].param; param.type == Param::Type::flag) {
      return fmt::format(R"(a flag adds no argument of its own; write ["--{}", "{}"])", name,
                         pieces[0].text);
    }
  }
  return std::nullopt;
}

std::optional<std::string> cannot_use_runner(const JobSettings& job) {
  const std::optional<Warm> runner = runner_of(job);
  if (!runner) return std::nullopt;
  if (fixed_words(job) == 0) {
    if (!job.function.empty()) return R"(name the function's file, as in ["python", "model.py"])";
    return runner == Warm::python
               ? R"(a warm Python job runs a script file, as in ["python", "report.py"], or a )"
                 "folder, a zipapp or a module after -m"
               : R"(a warm PowerShell job runs a script file, as in ["pwsh", "-File", "report.ps1"])";
  }
  if (fixed_words(job) > first_varying(job)) {
    return fmt::format(
        "{} is the same for every run; put placeholders after its name",
        job.warm ? "a warm job's script" : "a script that takes a list or gives objects");
  }
  return std::nullopt;
}

bool has_list_or_objects(const JobSettings& job) {
  return job.objects ||
         std::ranges::any_of(job.params, [](const auto& entry) { return entry.second.list; });
}

bool is_powershell_file(const JobSettings& job) {
  const Interpretation reading = interpret(job.command);
  return reading.language == Language::powershell && reading.script;
}

}  // namespace

std::optional<Warm> runner_of(const JobSettings& job) {
  if (job.warm) return job.warm;
  if (!has_list_or_objects(job)) return std::nullopt;
  const bool is_powershell = is_powershell_file(job) || extension_of(job.command.front()) == ".ps1";
  return is_powershell ? std::optional(Warm::powershell) : std::nullopt;
}

bool is_plain_powershell(const JobSettings& job) {
  return is_powershell_file(job) && !has_list_or_objects(job) && job.preload.empty();
}

bool has_secret_param(const JobSettings& job) {
  return std::ranges::any_of(job.params, [](const auto& param) { return param.second.secret; });
}

std::size_t fixed_words(const JobSettings& job) {
  const std::optional<Warm> runner = runner_of(job);
  if (!runner || runner == Warm::custom) return first_varying(job);
  const bool python = runner == Warm::python;
  const auto is_script = [&](const std::string& word) {
    const std::string extension = extension_of(word);
    return python ? extension == ".py" || extension == ".pyz" : extension == ".ps1";
  };
  const Interpretation reading = interpret(job.command);
  if (reading.interpreter && !is_script(job.command.front())) {
    const bool suits = reading.language == (python ? Language::python : Language::powershell);
    const auto last = reading.script ? reading.script : reading.module;
    return suits && last ? *last + 1 : 0;
  }
  // A script that names its own interpreter, or an interpreter under a name of its own.
  const auto script = std::ranges::find_if(job.command, is_script);
  return script == job.command.end() ? 0
                                     : static_cast<std::size_t>(script - job.command.begin()) + 1;
}

std::optional<std::size_t> script_word(const JobSettings& job) {
  const Interpretation reading = interpret(job.command);
  if (runner_of(job).value_or(Warm::custom) != Warm::custom) {
    const std::size_t last = fixed_words(job) - 1;
    return reading.module == last ? std::nullopt : std::optional(last);
  }
  constexpr std::array<std::string_view, 13> kExtensions = {".py",  ".pyw", ".pyz", ".ps1", ".sh",
                                                            ".js",  ".mjs", ".cjs", ".pl",  ".rb",
                                                            ".php", ".r",   ".lua"};
  if (reading.interpreter == 0 && reading.script &&
      std::ranges::count(kExtensions, extension_of(job.command[*reading.script])) > 0) {
    return reading.script;
  }
  for (std::size_t i = 2; i < job.command.size(); ++i) {
    if (core::equal_ignoring_case(job.command[i - 1], "-File") &&
        extension_of(job.command[i]) == ".ps1") {
      return i;
    }
  }
  return std::nullopt;
}

std::optional<std::string> fault_in_command(const JobSettings& job) {
  if (first_varying(job) == 0) return "the program cannot be a param; make a job for each program";
  const Interpretation reading = interpret(job.command);
  if (auto fault = param_in_code(job, reading)) return fault;
  if (auto fault = param_as_script(job, reading)) return fault;
  if (auto fault = two_lists_in_a_word(job)) return fault;
  if (auto fault = flag_without_option(job)) return fault;
  return cannot_use_runner(job);
}

std::optional<std::string> param_in_later_code(const JobSettings& job) {
  for (const Interpretation& reading : interpret_all(job.command)) {
    if (auto fault = param_in_code(job, reading)) return fault;
  }
  return std::nullopt;
}

}  // namespace tidepool::config
