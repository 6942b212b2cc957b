// On Linux, systemd manages the service; all these subcommands but status only point the way.

#include "service/host/commands.h"

#include <fstream>

namespace tidepool::service {
namespace {

std::string advice(const ServiceCommand& command) {
  using Action = ServiceCommand::Action;
  const auto systemctl = [&](const char* verb) {
    return std::string("sudo systemctl ") + verb + ' ' + command.name;
  };
  switch (command.action) {
    case Action::install:
    case Action::set_up:
      return "install its package or unit file, then use: " + systemctl("enable --now");
    case Action::uninstall:
    case Action::clean_up:
      return "use: " + systemctl("disable --now");
    case Action::start:
    case Action::serve:
      return "use: " + systemctl("start");
    case Action::stop:
      return "use: " + systemctl("stop");
    case Action::restart:
      return "use: " + systemctl("restart");
    case Action::pause:
      return "it has no pause, and the nearest is: " + systemctl("stop");
    case Action::resume:
      return "it has no pause, and the nearest is: " + systemctl("start");
    case Action::reload:
      return "use: " + systemctl("reload");
    case Action::apply:
      return "copy the files to /etc/" + command.name + ", then use: " + systemctl("reload");
    case Action::firewall:
      return "open its ports in your own firewall; see them with: systemctl status " + command.name;
    case Action::repair:
      return "its folders are set up by: sudo dpkg-reconfigure " + command.name;
    case Action::status:
      break;
  }
  return "use: systemctl status " + command.name;
}

}  // namespace

void execute(const ServiceCommand& command, const Program& program) {
  if (command.action == ServiceCommand::Action::status) {
    ServiceCommand packaged = command;
    const auto file = std::filesystem::path("/etc") / command.name / (program.name + ".json");
    if (std::ifstream(file) || command.name != program.name) packaged.config = file;
    return show_status_of(packaged, program);
  }
  throw UsageError("on Linux, systemd manages the service; " + advice(command));
}

}  // namespace tidepool::service
