#include "config/job_file.h"

#include "config/job_catalog.h"
#include "config/jobs.h"
#include "config/keys.h"
#include "config/listeners.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

JobSettings read_job(std::string_view text, const std::filesystem::path& file,
                     const Settings& within, const Verbs& verbs, Findings& found) {
  const std::string file_name = core::to_utf8(file);
  const std::filesystem::path folder = file.parent_path();
  Node root = parse_document(text, file_name);
  root.key = job_name_of(file);
  const Value value(root, file_name, "jobs." + root.key);
  const Context in{verbs, folder, within, config_type().homes, found};
  read_job_name(value, in);

  JobSettings job;
  job_type().read(value, in, job);
  if (!job.refusal.empty()) value.find("command").value_or(value).fail(job.refusal);
  if (const auto listener = unguarded_listener(within, verbs)) {
    throw Error(
        fmt::format("{}: the config's listeners[{}] {}", file_name, *listener, kUnguardedAdvice));
  }
  job.file = file;
  return job;
}

}  // namespace

std::string job_name_of(const std::filesystem::path& file) {
  std::string name = core::to_lower(core::as_utf8(core::to_utf8(file.filename())));
  if (name.ends_with(kJobFileEnding)) name.resize(name.size() - kJobFileEnding.size());
  return name;
}

JobSettings load_job(const std::filesystem::path& file, const Settings& within, const Verbs& verbs,
                     Findings& found) {
  // Opening a pipe would wait for its writer, and hold up every other job.
  std::error_code unknown;
  if (std::filesystem::is_other(file, unknown)) {
    throw Error(core::to_utf8(file) + ": this is not an ordinary file; remove it");
  }
  return read_job(read_document(file), file, within, verbs, found);
}

JobSettings parse_job(std::string_view text, const std::filesystem::path& file,
                      const Settings& within) {
  Findings found;
  return read_job(text, file, within, {"RUN"}, found);
}

}  // namespace tidepool::config
