#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "config/job_settings.h"

// Rules that tie a job's command to its params and to "warm".
namespace tidepool::config {

// The runner that its script goes through, if any: that of `warm`, or PowerShell's for a cold job
// with a list or `objects`, which -File alone cannot serve.
std::optional<Warm> runner_of(const JobSettings& job);

// How many words of the command are the same for every run. With a runner these start the process,
// and for Python and PowerShell the last of them is the script. Zero if those have no script.
std::size_t fixed_words(const JobSettings& job);

// Why the command cannot be used, with the fix.
std::optional<std::string> fault_in_command(const JobSettings& job);

}  // namespace tidepool::config
