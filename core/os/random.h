#pragma once

#include <cstdint>
#include <span>

namespace tidepool::os {

// From the system's generator for secrets. Throws std::system_error.
void fill_randomly(std::span<std::uint32_t> words);

}  // namespace tidepool::os
