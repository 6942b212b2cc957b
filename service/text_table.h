#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::service {

using TableRow = std::vector<std::string>;

// Lines for a terminal. The columns from `first_number` on are aligned to the right.
std::string text_table(const std::vector<TableRow>& rows, std::size_t first_number = SIZE_MAX);

}  // namespace tidepool::service
