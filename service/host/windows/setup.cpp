#include "service/host/windows/setup.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "config/config.h"
#include "config/job_command.h"
#include "config/shipped.h"
#include "core/os/process.h"
#include "core/os/wide_win32.h"
#include "core/time.h"
#include "service/host/config_copy.h"
#include "service/host/script_access.h"
#include "service/host/windows/control.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/event_log.h"
#include "service/host/windows/firewall.h"
#include "service/host/windows/installed_service.h"
#include "service/host/windows/published_state.h"
#include "service/jobs/job_problems.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr DWORD kReadRights = FILE_GENERIC_READ | FILE_EXECUTE;
constexpr DWORD kModifyRights = kReadRights | FILE_GENERIC_WRITE | DELETE;
constexpr DWORD kInheritedByFiles = OBJECT_INHERIT_ACE | NO_PROPAGATE_INHERIT_ACE;
constexpr DWORD kInheritedByTree = OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE;

void write_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path);
  if (!(file << text).flush()) fail("cannot write " + core::to_utf8(path));
}

void write_starter_files(const fs::path& config, const DataFolder& data, const Program& program) {
  const bool fresh = !fs::exists(config);
  if (fresh) write_file(config, config::default_config_text());
  if (fresh || is_inside(config, data.root)) {
    write_file(config.parent_path() / "tidepool.schema.json", config::schema_text());
  }
  if (program.runs_jobs && fs::is_empty(data.jobs())) {
    for (const auto& [name, text] : config::sample_jobs()) write_file(data.jobs() / name, text);
  }
}

void grant_run_folder(const fs::path& store, const std::string& sid) {
  const fs::path folder = store.parent_path();
  try {
    Permissions permissions;
    if (!fs::exists(folder)) return make_private_folder(folder, sid, permissions);
    grant(folder, sid, kModifyRights, kInheritedByFiles);
    make_private_folder(fs::path(store) += "-files", sid, permissions);
  } catch (const std::exception& error) {
    std::cerr << "warning: the service may not be able to store runs: " << error.what() << '\n';
  }
}

// Prints what is wrong with the config and its jobs. Gives the defaults if it cannot be read.
config::Settings checked_settings(const fs::path& config, const Program& program) {
  try {
    config::Settings settings = config::load(config, program.verb_names());
    const CheckReport report = check_jobs(settings);
    for (const std::string& problem : report.problems) {
      std::cerr << "warning: a job cannot start: " << problem << '\n';
    }
    for (const std::string& warning : report.warnings) std::cerr << "warning: " << warning << '\n';
    return settings;
  } catch (const config::Error& error) {
    std::cerr << "warning: the service will not start until this is put right: " << error.what()
              << '\n';
    return config::defaults(config.parent_path());
  }
}

// Folders of the administrator's choosing keep their permissions, and gain only the service's.
void grant_outside_access(const fs::path& config, const config::Settings& settings,
                          const DataFolder& data, const Program& program, const std::string& sid) {
  const fs::path folder = config.parent_path();
  if (!is_inside(folder, data.root)) {
    grant(folder, sid, kReadRights, kInheritedByFiles);  // An editor may replace the file.
    grant(config, sid, kReadRights, 0);
    for (const fs::path& needed : files_needed_by(config, settings)) {
      grant(folder / needed, sid, kReadRights,
            fs::is_directory(folder / needed) ? kInheritedByTree : 0);
    }
  }

  if (program.runs_jobs && !is_inside(settings.runs.path, data.runs())) {
    grant_run_folder(settings.runs.path, sid);
  }
  const fs::path logs = settings.log.path.parent_path();
  if (is_inside(logs, data.logs())) return;
  try {
    fs::create_directories(logs);
    grant(logs, sid, kModifyRights, kInheritedByFiles);
  } catch (const std::exception& error) {
    std::cerr << "warning: the service may not be able to write its log: " << error.what() << '\n';
  }
}

// check_jobs() runs as the installer, which may read more than the service.
void warn_of_unreadable_jobs(const std::string& service, const config::Settings& settings) {
  for (const auto& [name, job] : settings.jobs) {
    if (job.command.empty()) continue;
    std::vector<fs::path> needed;
    if (const auto program = os::find_program(core::path_from_utf8(job.command.front()))) {
      needed.push_back(*program);
    }
    if (const auto script = config::script_word(job)) {
      needed.push_back(job.cwd / core::path_from_utf8(job.command[*script]));
    }
    for (const fs::path& file : needed) {
      if (const auto advice = why_service_cannot_read(service, file)) {
        std::cerr << "warning: a job cannot start: jobs." << name << ": " << *advice << '\n';
      }
    }
  }
}

void set_up(const InstalledService& service, const Program& program) {
  const std::string& name = service.launch().name;
  const std::string sid = service_sid(name);
  service.configure();

  const DataFolder data = DataFolder::of(name);
  secure_data_folder(name);
  write_starter_files(service.config(), data, program);
  const auto settings = checked_settings(service.config(), program);
  grant_outside_access(service.config(), settings, data, program, sid);
  warn_of_unreadable_jobs(name, settings);
  if (!is_in_program_files(service.launch().program))
    grant(service.launch().program, sid, kReadRights, 0);

  PublishedState(name).create(sid);
  register_event_source(name);
}

bool has_udp_listener(const InstalledService& service, const Program& program) {
  try {
    const config::Settings settings = config::load(service.config(), program.verb_names());
    return std::ranges::count(settings.listeners, net::Protocol::udp_echo,
                              &net::ListenerOptions::protocol) > 0;
  } catch (const config::Error& error) {
    std::cerr << "warning: UDP stays closed, since the config cannot be read: " << error.what()
              << '\n';
    return false;
  }
}

void wait_for_deletion(const std::string& name) {
  for (const auto deadline = core::Clock::now() + 10s; InstalledService::exists(name); Sleep(50)) {
    if (core::Clock::now() < deadline) continue;
    throw std::runtime_error("the service " + name +
                             " will go once other programs let go of it; close the Services window "
                             "and Event Viewer");
  }
}

}  // namespace

void install(const ServiceCommand& command, const Program& program) {
  InstalledService::require_elevation();
  if (InstalledService::exists(command.name)) {
    throw std::runtime_error("a service named " + command.name +
                             " is already installed; uninstall it first, or choose another --name");
  }
  if (command.config && (!command.config->has_filename() || fs::is_directory(*command.config))) {
    throw UsageError(core::to_utf8(*command.config) + " is a folder; name a file in it");
  }
  const Account account =
      command.account ? Account::named(*command.account) : Account::virtual_for(command.name);
  std::optional<std::string> password;
  if (command.password_from_input) password = read_password();
  account.allow_service_logon();

  const auto service = InstalledService::create(
      {os::own_executable(), command.name, command.config}, account, password);
  try {
    set_up(service, program);
  } catch (...) {
    service.mark_for_deletion();
    throw;
  }

  std::cout << command.name << ": installed\naccount: " << account.name
            << "\nconfig: " << core::to_utf8(service.config()) << '\n';
  if (!is_in_program_files(os::own_executable())) {
    std::cout << "note: the service runs " << core::to_utf8(os::own_executable())
              << "; keep it there, where only administrators should be able to change it\n";
  }
  std::cout << "next: " << command_for(program, "start", command.name) << '\n';
}

void uninstall(const std::string& name) {
  fs::path config;
  {
    const InstalledService service(name, SERVICE_STOP | DELETE);
    config = service.config();
    stop_and_wait(service);
    clean_up(name);
    service.mark_for_deletion();
  }
  wait_for_deletion(name);
  std::cout << name << ": uninstalled; its logs and " << core::to_utf8(config) << " are kept\n";
}

void secure_data_folder(const std::string& name) {
  Permissions permissions;
  enable_takeover_privileges();
  DataFolder::of(name).secure(service_sid(name), permissions);
}

// Setting restart actions takes the right to start the service.
void set_up(const std::string& name, const Program& program) {
  set_up(InstalledService(name, SERVICE_CHANGE_CONFIG | SERVICE_START), program);
}

void clean_up(const std::string& name) {
  if (InstalledService::exists(name)) PublishedState(name).set_meant_to_be_stopped(true);
  FirewallRule(name).remove();
  FirewallRule::for_udp(name).remove();
  remove_event_source(name);
}

void set_firewall(const std::string& name, bool on, const Program& program) {
  const InstalledService service(name, SERVICE_CHANGE_CONFIG);  // For its advice on elevation.
  const FirewallRule rule(service.launch().name);
  const FirewallRule udp_rule = FirewallRule::for_udp(service.launch().name);
  udp_rule.remove();
  if (on) {
    const bool udp = has_udp_listener(service, program);
    rule.add(service.launch().program);
    if (udp) udp_rule.add(service.launch().program);
    std::cout << name << ": firewall rule added" << (udp ? ", for TCP and UDP" : "")
              << "; other machines can reach listeners whose address is not localhost\n";
  } else {
    rule.remove();
    std::cout << name << ": firewall rule removed\n";
  }
}

}  // namespace tidepool::service
