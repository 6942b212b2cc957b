#include "config/job_catalog.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "config/access.h"
#include "config/job_file.h"
#include "config/listeners.h"
#include "config/schedules.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

// Editors and macOS leave files of their own whose names begin with a dot.
bool is_job_file(const std::filesystem::path& file) {
  const std::string name = core::to_lower(core::to_utf8(file.filename()));
  return name.ends_with(kJobFileEnding) && !name.starts_with('.');
}

void refuse_clash(const std::string& name, const std::filesystem::path& file,
                  const Settings& settings) {
  const auto other = settings.jobs.find(name);
  if (other == settings.jobs.end()) return;
  const std::filesystem::path& winner = other->second.file;
  throw Error(fmt::format("{}: {} defines the job {} too, and wins; rename or remove one",
                          core::to_utf8(file),
                          winner.empty() ? "the config" : core::to_utf8(winner), shown(name)));
}

void append_lines(std::vector<std::string> lines, std::vector<std::string>& to) {
  std::ranges::move(lines, std::back_inserter(to));
}

}  // namespace

std::vector<std::filesystem::path> job_files_in(const std::filesystem::path& folder,
                                                std::error_code& error) {
  std::vector<std::filesystem::path> files;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_job_file(entry->path())) files.push_back(entry->path());
  }
  if (error == std::errc::no_such_file_or_directory) error.clear();
  std::ranges::sort(files);
  return files;
}

void JobCatalog::add_to(Settings& settings, const Verbs& verbs, core::Instant now) {
  secret_files_.clear();
  std::error_code unreadable;
  std::set<std::string> present;
  if (settings.job_folder) {
    for (const std::filesystem::path& file : job_files_in(*settings.job_folder, unreadable)) {
      present.insert(job_name_of(file));
      add_file(file, settings, verbs);
    }
  }
  if (unreadable) {
    const std::filesystem::path folder = settings.job_folder.value_or("");
    settings.job_file_problems.push_back(
        {"", folder,
         fmt::format("{}: cannot read the job folder: {}; correct job_folder, or grant this "
                     "account access to it",
                     core::to_utf8(folder), unreadable.message()),
         !entries_.empty()});
  }

  for (auto& [name, entry] : entries_) {
    if (present.contains(name)) {
      entry.gone_since.reset();
    } else if (unreadable && !entry.gone_since) {
      add_last_good(name, entry, settings, verbs);
    } else if (!entry.gone_since) {
      entry.gone_since = now;
    }
  }
  std::erase_if(entries_, [&](const auto& named) {
    return now >= named.second.gone_since.value_or(now) + kPatience;
  });
  for (const auto& named : entries_) {
    if (!settings.jobs.contains(named.first)) settings.missing_jobs.insert(named.first);
  }
  append_lines(unknown_granted_jobs(settings), settings.warnings);
  append_lines(on_failure_warnings(settings), settings.warnings);
}

core::Instant JobCatalog::next_change() const {
  core::Instant next = core::Instant::max();
  for (const auto& [name, entry] : entries_) {
    if (entry.gone_since) next = std::min(next, *entry.gone_since + kPatience);
  }
  return next;
}

void JobCatalog::add_file(const std::filesystem::path& file, Settings& settings,
                          const Verbs& verbs) {
  const std::string name = job_name_of(file);
  Entry& entry = entries_[name];
  Findings found;
  try {
    refuse_clash(name, file, settings);
    entry.last_good = settings.jobs[name] = load_job(file, settings, verbs, found);
    append_lines(std::move(found.warnings), settings.warnings);
    append_lines(std::move(found.advice), settings.advice);
  } catch (const Error& error) {
    const bool is_kept = add_last_good(name, entry, settings, verbs);
    settings.job_file_problems.push_back({name, file, core::as_utf8(error.what()), is_kept});
  }
  secret_files_.merge(found.secret_files);
}

// The config may have changed since that version was read.
bool JobCatalog::add_last_good(const std::string& name, const Entry& entry, Settings& settings,
                               const Verbs& verbs) {
  return entry.last_good && settings.pools.contains(entry.last_good->pool) &&
         !unguarded_listener(settings, verbs) &&
         settings.jobs.emplace(name, *entry.last_good).second;
}

}  // namespace tidepool::config
