#pragma once

#include <string>

namespace tidepool::service {

// Sends sd_notify(3) assignments such as "READY=1". Does nothing unless systemd asked for them.
void notify_systemd(const std::string& state);

}  // namespace tidepool::service
