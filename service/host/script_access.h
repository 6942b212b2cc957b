#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tidepool::service {

// If the permissions of this file shut out the installed service's account: a sentence that says
// so, and the command that lets it in. Nothing if there is no such service.
std::optional<std::string> why_service_cannot_read(const std::string& service,
                                                   const std::filesystem::path& file);

}  // namespace tidepool::service
