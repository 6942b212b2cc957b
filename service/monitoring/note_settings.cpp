#include "service/monitoring/note_settings.h"

#include <memory>
#include <utility>

#include "service/monitoring/line_to_try.h"

namespace tidepool::service {

void note_settings(ServiceStatus& status, const Program& program, const config::Settings& settings,
                   const std::vector<net::Listening>& listeners) {
  status.listeners = listeners;
  status.line_to_try = line_to_try(program, settings, listeners, /*netcat=*/false);
  status.needs_token = settings.token || !settings.keys.empty();
  status.runs_kept_for = settings.runs.keep;
  status.job_files = settings.job_file_problems;

  status.keys.clear();
  for (const auto& [name, key] : settings.keys) {
    if (key.expires) status.keys.push_back({key.name, *key.expires});
  }

  auto versions = std::make_shared<JobVersions>();
  for (const auto& [name, job] : settings.jobs) {
    JobVersion& version = (*versions)[name] = {job};
    if (const JobVersion* old = status.version_of(name)) {
      version.changed = old->settings == job ? old->changed : std::chrono::system_clock::now();
    }
  }
  status.job_versions = std::move(versions);
}

}  // namespace tidepool::service
