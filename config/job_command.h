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

// Whether PowerShell's -File alone does all that the job asks for.
bool is_plain_powershell(const JobSettings& job);

bool has_secret_param(const JobSettings& job);

// How many words of the command are the same for every run. With a runner these start the process,
// and for Python and PowerShell the last of them is the script, or the module after -m. Zero if
// those have neither.
std::size_t fixed_words(const JobSettings& job);

// The word that surely is the path of the job's script, and not a module or a remote file.
std::optional<std::size_t> script_word(const JobSettings& job);

// Why the command cannot be used, with the fix.
std::optional<std::string> fault_in_command(const JobSettings& job);

// The same for a param in the code of any interpreter but the first. Releases before 0.3.0 accepted
// such a job, so it is refused alone and the config still opens.
std::optional<std::string> param_in_later_code(const JobSettings& job);

}  // namespace tidepool::config
