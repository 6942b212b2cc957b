#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "service/program.h"

namespace tidepool::service {

// A subcommand that manages the installed service, with its arguments.
struct ServiceCommand {
  enum class Action {
    install,
    uninstall,
    start,
    stop,
    restart,
    pause,
    resume,
    reload,
    apply,
    status,
    firewall,
    repair,
    serve,     // What the service manager launches.
    set_up,    // The MSI's install, once it has created the service.
    clean_up,  // The MSI's uninstall, before it deletes the service.
  };

  Action action = Action::status;
  std::string name;
  std::optional<std::filesystem::path> config;  // Absolute.
  std::optional<std::string> account;
  std::optional<std::string> http_listener;  // For status, in place of the installed service.
  bool json = false, check = false;          // For status.
  bool password_from_input = false;
  bool firewall_on = false;
  std::string config_to_copy;  // The MSI's CONFIG or apply's FILE, as it was typed.
  bool overwrite_config = false;
};

// Each platform has its own. Reports failure by throwing.
void execute(const ServiceCommand& command, const Program& program);

// Prints the JSON of STATS as the command asks. With --check, throws if a trouble is critical.
void print_status(const ServiceCommand& command, const std::string& stats_json, bool with_heading);

// Asks the server that the command names by its listener or its config, or else the default one.
void show_status_of(const ServiceCommand& command, const Program& program);

// The name becomes part of a path, an account and a firewall rule. Throws UsageError.
void check_service_name(const std::string& name);

}  // namespace tidepool::service
