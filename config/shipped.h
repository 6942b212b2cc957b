#pragma once

#include <string_view>

// The files that `install` writes, built into the executable.
namespace tidepool::config {

std::string_view default_config_text();  // tidepool.json
std::string_view sample_job_text();      // installer/jobs/word-count.ps1

}  // namespace tidepool::config
