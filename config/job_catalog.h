#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "config/config.h"
#include "core/time.h"

namespace tidepool::config {

inline constexpr std::string_view kJobFileEnding = ".job.json";

// The folder's job files, in order. A folder that is missing has none, and that is no error.
std::vector<std::filesystem::path> job_files_in(const std::filesystem::path& folder,
                                                std::error_code& error);

// The jobs of the job folder. A mistake in one file affects only that job, whose last good version
// is remembered. To try a config that may yet be refused, use a copy of the catalog.
class JobCatalog {
 public:
  // How long the queued runs of a job wait for its file to come back.
  static constexpr std::chrono::seconds kPatience{60};

  // Reads the folder that `settings` names, and adds its jobs and their problems.
  void add_to(Settings& settings, const Verbs& verbs, core::Instant now);

  // When add_to() will give something else, even if no file changes.
  core::Instant next_change() const;

  // Those that the job files name, whether they could be read or not.
  const std::set<std::filesystem::path>& secret_files() const { return secret_files_; }

 private:
  struct Entry {
    std::optional<JobSettings> last_good;
    std::optional<core::Instant> gone_since;
  };

  void add_file(const std::filesystem::path& file, Settings& settings, const Verbs& verbs);
  static bool add_last_good(const std::string& name, const Entry& entry, Settings& settings,
                            const Verbs& verbs);

  std::map<std::string, Entry> entries_;
  std::set<std::filesystem::path> secret_files_;
};

}  // namespace tidepool::config
