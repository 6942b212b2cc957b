#pragma once

#include <string>

#include "service/host/commands.h"

// Putting a service on the machine and taking it off. Each says what it did, or throws.
namespace tidepool::service {

void install(const ServiceCommand& command, const Program& program);
void uninstall(const std::string& name);

// Install and uninstall without creating or deleting the service, which the MSI does for itself.
void set_up(const std::string& name, const Program& program);
void clean_up(const std::string& name);

// The first step of set_up(), for a caller that copies files in before the other steps.
void secure_data_folder(const std::string& name);

void set_firewall(const std::string& name, bool on, const Program& program);

}  // namespace tidepool::service
