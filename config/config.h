#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace tidepool::config {

// Names the file, the key or the line and column, and the fix. Never quotes the token.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The verbs that this program can run on a pool, in upper case: what `routes` may name.
using Verbs = std::vector<std::string>;

// These throw Error. `file` is absolute; parse() uses it for messages and relative paths. Only
// load() adds the jobs of the job folder, whose mistakes it lists in job_file_problems.
Settings load(const std::filesystem::path& file, const Verbs& verbs);
Settings load_without_job_files(const std::filesystem::path& file, const Verbs& verbs);
Settings parse(std::string_view text, const std::filesystem::path& file, const Verbs& verbs);

// The job that `text` would be as the job file `file`, beside the config `within`. Throws Error.
JobSettings parse_job(std::string_view text, const std::filesystem::path& file,
                      const Settings& within);

// What an empty config in `folder` gives.
Settings defaults(const std::filesystem::path& folder);

// Every effective setting as indented JSON, with secrets hidden.
std::string to_json(const Settings& settings);

// One phrase for each difference, such as "pools.default.max_workers: 512 -> 64". Secrets stay
// hidden.
std::vector<std::string> describe_changes(const Settings& before, const Settings& after);

// The JSON schema of the config, for editors. tidepool.schema.json is a copy.
std::string schema_text();

}  // namespace tidepool::config
