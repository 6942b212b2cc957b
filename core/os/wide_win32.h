#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tidepool::os {

// Between the program's UTF-8 and the system's UTF-16.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

std::filesystem::path own_executable();

}  // namespace tidepool::os
