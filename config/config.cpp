#include "config/config.h"

#include <utility>

#include "config/job_catalog.h"
#include "config/keys.h"
#include "core/text.h"

namespace tidepool::config {

namespace fs = std::filesystem;

Settings defaults(const fs::path& folder) {
  Settings settings;
  settings.log.path = (folder / settings.log.path).lexically_normal();
  settings.runs.path = (folder / settings.runs.path).lexically_normal();
  settings.app.folder = folder;
  return settings;
}

Settings parse(std::string_view text, const fs::path& file, const Verbs& verbs) {
  const std::string file_name = core::to_utf8(file);
  const fs::path folder = file.parent_path();
  const Node root = parse_document(text, file_name);
  Settings settings = defaults(folder);
  const Type<Settings>& type = config_type();
  Findings found;
  type.read(Value(root, file_name), {verbs, folder, settings, type.homes, found}, settings);
  settings.warnings = std::move(found.warnings);
  settings.advice = std::move(found.advice);
  settings.secret_files = std::move(found.secret_files);
  return settings;
}

Settings load_without_job_files(const fs::path& file, const Verbs& verbs) {
  return parse(read_document(file), file, verbs);
}

Settings load(const fs::path& file, const Verbs& verbs) {
  Settings settings = load_without_job_files(file, verbs);
  JobCatalog().add_to(settings, verbs, {});
  return settings;
}

}  // namespace tidepool::config
