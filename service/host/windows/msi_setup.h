#pragma once

#include "service/host/commands.h"

namespace tidepool::service {

// The MSI's part of an install: sets the service up, with the config that it was given if any, and
// starts it. If that fails it throws, and the config is as it was.
void set_up_for_msi(const ServiceCommand& command, const Program& program);

}  // namespace tidepool::service
