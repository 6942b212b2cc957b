#pragma once

#include <filesystem>
#include <string>

#include "service/drafts/draft.h"

namespace CLI {
class App;
}

namespace tidepool::service {

// The options that `add` and `run SCRIPT` share.
struct ScriptArguments {
  void add_to(CLI::App& subcommand);

  // Both throw UsageError.
  drafts::Script find(const std::string& argument) const;

  // Its notes go to standard error. One that has gaps is refused.
  drafts::Draft draft(const drafts::Script& script, const std::filesystem::path& job_folder) const;

  drafts::Interpreters interpreters;
  std::string command;
};

}  // namespace tidepool::service
