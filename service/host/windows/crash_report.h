#pragma once

#include <string>

namespace tidepool::service {

// Has `report` told the cause when any thread ends the process by an uncaught exception, an abort
// or a hardware fault. The crash then takes its course, so that Windows restarts the service.
void report_crashes_to(void (*report)(const std::string& cause));

}  // namespace tidepool::service
