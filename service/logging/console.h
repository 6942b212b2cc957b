#pragma once

#include <span>
#include <string>

namespace tidepool::service {

// Copies log lines to standard error, leaving out those that a stalled console or pipe does not
// take. It waits a tenth of a second at most. One thread at a time.
void copy_to_console(std::span<const std::string> lines);

}  // namespace tidepool::service
