#pragma once

#include "core/os/handle_win32.h"

namespace tidepool::os {

// Sends Ctrl+C to every process that shares this one's console. It does not wait, and says nothing
// of a failure, since whoever asks a tree to stop goes on to kill it.
void send_ctrl_c(HANDLE process);

}  // namespace tidepool::os
