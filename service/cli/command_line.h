#pragma once

#include <string>
#include <vector>

#include "service/program.h"

namespace tidepool::service {

// Runs the subcommand that the arguments name, reports its failure, and returns the exit code.
int run_command_line(const Program& program, std::vector<std::string> arguments);

}  // namespace tidepool::service
