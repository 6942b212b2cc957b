#include "service/cli/script_arguments.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "core/format.h"
#include "core/text.h"
#include "service/program.h"

namespace tidepool::service {

void ScriptArguments::add_to(CLI::App& subcommand) {
  subcommand
      .add_option("--python", interpreters.python,
                  "The Python to run it; without one, a virtual environment beside it, or PATH's")
      ->type_name("EXE");
  subcommand.add_option("--powershell", interpreters.powershell, "The PowerShell to run it")
      ->type_name("EXE");
  subcommand.add_option("--command", command, "Which of the script's own commands to serve")
      ->type_name("NAME");
}

drafts::Script ScriptArguments::find(const std::string& argument) const {
  return drafts::Script::find(argument, interpreters);
}

drafts::Draft ScriptArguments::draft(const drafts::Script& script,
                                     const std::filesystem::path& job_folder) const {
  drafts::Draft draft = drafts::make_draft(script, script.read(), {command, job_folder});
  if (!draft.gaps.empty()) {
    throw UsageError(
        fmt::format("{} needs a decision of yours. Save this as {}.job.json in the job folder, and "
                    "finish it as its first comment says:\n\n{}",
                    core::to_utf8(script.file), script.job_name(), draft.text()));
  }
  for (const std::string& note : draft.notes) {
    std::cerr << "note: " << core::escape_controls(note) << '\n';
  }
  return draft;
}

}  // namespace tidepool::service
