#pragma once

#include <string>

#include "core/os/process.h"

// The two strings that CreateProcess takes in place of lists.
namespace tidepool::os {

// Quoted so that the C runtime's parser gives back each argument as it is. The command that
// follows cmd.exe's /c arrives as written.
std::wstring command_line(const ProcessOptions& options);

// This process's variables and the added ones, whose names match in any letter case.
std::wstring environment_block(const ProcessOptions& options);

}  // namespace tidepool::os
