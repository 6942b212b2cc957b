#pragma once

#include <string>

#include "service/host/commands.h"
#include "service/host/windows/installed_service.h"
#include "service/program.h"

// The commands that control an installed service. Each waits for the outcome and prints it, or
// throws the cause.
namespace tidepool::service {

void start(const std::string& name, const Program& program);
void stop(const std::string& name);
void set_paused(const std::string& name, bool pause);
void reload(const std::string& name);
void show_status(const ServiceCommand& command, const Program& program);

// Returns once the process has gone, so that its files and ports are free.
void stop_and_wait(const InstalledService& service);

// What to type, such as `tidepool start --name "second"`.
std::string command_for(const Program& program, const std::string& verb, const std::string& name);

}  // namespace tidepool::service
