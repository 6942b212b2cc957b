#include "service/host/commands.h"

#include <iostream>

#include "service/host/windows/control.h"
#include "service/host/windows/data_folder.h"
#include "service/host/windows/deployment.h"
#include "service/host/windows/dispatcher.h"
#include "service/host/windows/setup.h"

namespace tidepool::service {

void execute(const ServiceCommand& command, const Program& program) {
  using Action = ServiceCommand::Action;
  const std::string& name = command.name;
  switch (command.action) {
    case Action::install:
      return install(command, program);
    case Action::uninstall:
      return uninstall(name);
    case Action::start:
      return start(name, program);
    case Action::stop:
      return stop(name);
    case Action::restart:
      stop(name);
      return start(name, program);
    case Action::pause:
      return set_paused(name, true);
    case Action::resume:
      return set_paused(name, false);
    case Action::reload:
      return reload(name);
    case Action::apply:
      return apply_config(command, program);
    case Action::status:
      return show_status(command, program);
    case Action::firewall:
      return set_firewall(name, command.firewall_on, program);
    case Action::serve:
      return run_as_service(program, name, command.config.value_or(DataFolder::of(name).config()));
    case Action::repair:
      set_up(name, program);
      std::cout << name << ": its folders and their permissions are set up\n";
      return;
    case Action::set_up:
      return set_up_for_msi(command, program);
    case Action::clean_up:
      return clean_up(name);
  }
}

}  // namespace tidepool::service
