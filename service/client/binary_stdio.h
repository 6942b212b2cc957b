#pragma once

namespace tidepool::service {

// Makes standard input and output carry bytes unchanged.
void use_binary_stdio();

// Whether standard input is a file or a pipe, and not a keyboard or closed.
bool input_is_redirected();

}  // namespace tidepool::service
