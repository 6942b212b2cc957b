#pragma once

// Memory that the process sets aside, and gives up when an allocation fails. That allocation then
// succeeds, and the server has the room to refuse requests in good order. Any thread may call
// these.
namespace tidepool::os {

// Installs the process's new-handler.
void keep_memory_reserve();

// Whether the reserve has been spent, and cannot be had again yet.
bool is_out_of_memory();

// Whether another thread would leave enough memory for requests.
bool has_memory_for_a_thread();

}  // namespace tidepool::os
