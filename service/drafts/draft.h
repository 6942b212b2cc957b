#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/node.h"
#include "service/drafts/declaration.h"
#include "service/drafts/script.h"

namespace tidepool::service::drafts {

// A job, as far as reading its script can tell.
struct Draft {
  // A job file, with the notes and the gaps as comments.
  std::string text() const;

  // The job alone.
  std::string json() const;

  config::Node job = config::Node::object();
  std::vector<std::string> notes;  // What was left out or guessed, and what to write instead.
  std::vector<std::string> gaps;   // The same for what the script cannot run without.
};

struct DraftOptions {
  std::string command;  // Which of the script's own commands, if it has several.

  // Where the job file will be, or empty. Paths inside it are written so that it can be moved.
  std::filesystem::path job_folder;
};

// Pure. Throws UsageError if the script has no such command.
Draft make_draft(const Script& script, const Declaration& declared, const DraftOptions& options);

}  // namespace tidepool::service::drafts
