#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "service/cli/script_arguments.h"
#include "service/program.h"

namespace tidepool::service {

struct ScriptsToRun : ScriptArguments {
  std::vector<std::string> scripts;
  std::optional<std::uint16_t> port;
};

// Serves the scripts' drafts in this console until Ctrl+C, and leaves nothing on the disk.
void run_scripts(const Program& program, const ScriptsToRun& given);

}  // namespace tidepool::service
