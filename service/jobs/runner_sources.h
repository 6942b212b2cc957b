#pragma once

#include <string_view>

// The files in runners/, which CMake builds in.
namespace tidepool::service {

std::string_view python_runner_source();
std::string_view powershell_runner_source();

}  // namespace tidepool::service
