#pragma once

namespace tidepool::service {

// Makes standard input and output carry bytes unchanged.
void use_binary_stdio();

}  // namespace tidepool::service
