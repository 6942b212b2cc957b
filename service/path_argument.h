#pragma once

#include <filesystem>
#include <string_view>

namespace tidepool::service {

// The absolute path that was given to an option such as "--config". Throws UsageError, with the
// fix, if it is empty, or if there is no such file and the shell seems to have mangled the name.
std::filesystem::path path_argument(std::string_view option, std::string_view text);

}  // namespace tidepool::service
