#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"

// What the disk says about whether a job can start.
namespace tidepool::service {

// One sentence, with the fix, if it cannot.
std::optional<std::string> problem_of(const config::JobSettings& job);

// The same for each such job, with its name.
std::vector<std::string> job_problems(const config::Settings& settings);

// The command in a script's first line, after "#!". Empty if it has none that this system obeys.
std::vector<std::string> interpreter_named_in(const std::filesystem::path& script);

}  // namespace tidepool::service
