#include "service/host/windows/msi_setup.h"

#include <fstream>
#include <iostream>

#include "config/config.h"
#include "service/host/windows/control.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/published_state.h"
#include "service/host/windows/setup.h"
#include "service/path_argument.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

fs::path checked_config(const std::string& given, const Program& program) {
  fs::path file = path_argument("CONFIG", given);
  if (!core::path_from_utf8(given).is_absolute()) {
    throw UsageError("CONFIG " + given +
                     ": the installer has no current folder; give the full path");
  }
  if (!std::ifstream(file)) {
    throw UsageError("cannot read CONFIG " + given +
                     "; check its name, and that this computer's own account may read it");
  }
  config::load(file, program.verb_names());
  return file;
}

// A copy of the file would bring its attributes along, read-only among them.
void copy_content(const fs::path& from, const fs::path& to) {
  std::ofstream target(to, std::ios::binary);
  if (!(target << std::ifstream(from, std::ios::binary).rdbuf()).flush()) {
    fail("cannot write " + core::to_utf8(to));
  }
}

}  // namespace

void set_up_for_msi(const ServiceCommand& command, const Program& program) {
  const fs::path config = DataFolder::of(command.name).config();
  const fs::path backup = fs::path(config) += ".old";
  const bool had_config = fs::exists(config);
  fs::path source =
      command.config_to_copy.empty() ? "" : checked_config(command.config_to_copy, program);
  if (had_config && !source.empty() && !command.overwrite_config) {
    std::cout << "kept " << core::to_utf8(config) << "; to replace it, add OVERWRITE_CONFIG=1\n";
    source.clear();
  }

  bool has_backup = false;
  try {
    set_up(command.name, program);
    if (!source.empty()) {
      if (had_config) fs::copy_file(config, backup, fs::copy_options::overwrite_existing);
      has_backup = had_config;
      copy_content(source, config);
      set_up(command.name, program);  // For the folders that this config names.
    }
    start(command.name, program);
  } catch (...) {
    PublishedState(command.name).set_meant_to_be_stopped(true);
    std::error_code ignored;
    if (has_backup) fs::rename(backup, config, ignored);
    if (!had_config) fs::remove(config, ignored);
    throw;
  }
}

}  // namespace tidepool::service
