#pragma once

#include <vector>

#include "config/settings.h"
#include "service/monitoring/service_status.h"
#include "service/program.h"

namespace tidepool::service {

// Fills in the part of a status that follows from the settings, each time that new ones apply.
void note_settings(ServiceStatus& status, const Program& program, const config::Settings& settings,
                   const std::vector<net::Listening>& listeners);

}  // namespace tidepool::service
