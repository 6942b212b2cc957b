#pragma once

#include <string_view>

// The files in readers/, which CMake builds in.
namespace tidepool::service {

std::string_view script_source_py();
std::string_view script_uses_py();
std::string_view script_options_py();
std::string_view python_reader_py();
std::string_view powershell_reader_ps1();

}  // namespace tidepool::service
