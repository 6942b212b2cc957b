#pragma once

#include <string>
#include <vector>

namespace tidepool::service {

// Prints a new secret, and the lines for the config. Throws UsageError.
void print_new_key(const std::string& name, std::vector<std::string> jobs,
                   const std::vector<std::string>& verbs);

}  // namespace tidepool::service
