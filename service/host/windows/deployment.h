#pragma once

#include "service/host/commands.h"

// Giving an installed service a config. If either of these throws, its files are as they were.
namespace tidepool::service {

// The MSI's part of an install: sets the service up, with the config and the account that it was
// given if any, and starts it.
void set_up_for_msi(const ServiceCommand& command, const Program& program);

// `apply`: copies a config and its files in, and has a running service take them.
void apply_config(const ServiceCommand& command, const Program& program);

}  // namespace tidepool::service
