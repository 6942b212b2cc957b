#pragma once

#include <filesystem>
#include <string>

#include "config/type.h"

namespace tidepool::config {

// "report" for jobs/Report.job.json.
std::string job_name_of(const std::filesystem::path& file);

// Reads a job file as an entry of the "jobs" of `within`. Throws Error.
JobSettings load_job(const std::filesystem::path& file, const Settings& within, const Verbs& verbs,
                     Findings& found);

}  // namespace tidepool::config
