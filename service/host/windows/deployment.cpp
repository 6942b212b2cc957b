#include "service/host/windows/deployment.h"

#include <fstream>
#include <iostream>

#include "config/config.h"
#include "service/host/config_copy.h"
#include "service/host/windows/control.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/published_state.h"
#include "service/host/windows/security.h"
#include "service/host/windows/setup.h"
#include "service/path_argument.h"
#include "service/runtime/certificates.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

fs::path msi_config(const std::string& given) {
  fs::path file = path_argument("CONFIG", given);
  if (!core::path_from_utf8(given).is_absolute()) {
    throw UsageError("CONFIG " + given +
                     ": the installer has no current folder; give the full path");
  }
  if (!std::ifstream(file)) {
    throw UsageError("cannot read CONFIG " + given +
                     "; check its name, and that this computer's own account may read it");
  }
  return file;
}

void report_copy(const fs::path& config, std::size_t changed) {
  std::cout << "files changed in " << core::to_utf8(config.parent_path()) << ": " << changed
            << '\n';
}

void refuse_if_any(const std::vector<std::string>& problems) {
  std::string lines;
  for (const std::string& problem : problems) lines += (lines.empty() ? "" : "\n") + problem;
  if (!lines.empty()) throw config::Error(lines);
}

// A running service would go on with a job's last good version, and lose it at its next start.
std::vector<std::string> mistakes_in_job_files(const config::Settings& settings) {
  std::vector<std::string> mistakes;
  mistakes.reserve(settings.job_file_problems.size());
  for (const auto& problem : settings.job_file_problems) mistakes.push_back(problem.error);
  return mistakes;
}

// The MSI has just registered the service afresh, with its virtual account.
void restore_account(const std::string& name, const Account& earlier) {
  const InstalledService service(name, SERVICE_CHANGE_CONFIG);
  if (core::equal_ignoring_case(service.account(), earlier.name)) return;
  if (earlier.needs_password()) {
    std::cerr << "warning: the service ran as " << earlier.name
              << ", whose password Windows does not hand on, and now runs as " << service.account()
              << "; set the account again in the Services window\n";
    return;
  }
  service.set_account(earlier);
  std::cout << "kept the account " << earlier.name << '\n';
}

}  // namespace

void set_up_for_msi(const ServiceCommand& command, const Program& program) {
  const fs::path config = DataFolder::of(command.name).config();
  const bool had_config = fs::exists(config);
  try {
    ConfigCopy copy(copy_dacl);
    if (!command.config_to_copy.empty()) {
      const fs::path source = msi_config(command.config_to_copy);
      const config::Settings settings = config::load(source, program.verb_names());
      if (had_config && !command.overwrite_config) {
        std::cout << "kept " << core::to_utf8(config)
                  << "; to replace it, add OVERWRITE_CONFIG=1\n";
      } else {
        secure_data_folder(command.name);  // Before any secret is in it.
        report_copy(config, copy.copy(source, settings, config));
      }
    }
    if (command.account) restore_account(command.name, Account::named(*command.account));
    set_up(command.name, program);
    start(command.name, program);
    copy.keep();
  } catch (...) {
    PublishedState(command.name).set_meant_to_be_stopped(true);
    std::error_code ignored;
    if (!had_config) fs::remove(config, ignored);
    throw;
  }
}

void apply_config(const ServiceCommand& command, const Program& program) {
  const InstalledService service(command.name, SERVICE_CHANGE_CONFIG);
  const fs::path source = path_argument("FILE", command.config_to_copy);
  const config::Settings settings = config::load(source, program.verb_names());
  refuse_if_any(mistakes_in_job_files(settings));
  ConfigCopy copy(copy_dacl);
  const std::size_t changed = copy.copy(source, settings, service.config());
  set_up(command.name, program);
  if (service.settle().dwCurrentState == SERVICE_STOPPED) {
    // Read again, since its paths start elsewhere now.
    const config::Settings copied = config::load(service.config(), program.verb_names());
    refuse_if_any(certificate_problems(copied.listeners));
    std::cout << command.name << ": stopped; it takes this config when it starts\n";
  } else {
    reload(command.name);
  }
  copy.keep();
  report_copy(service.config(), changed);
}

}  // namespace tidepool::service
